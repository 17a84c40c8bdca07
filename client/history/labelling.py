"""Giving items their labels, and the places of their lines."""

from collections.abc import Sequence

from cortex_memory.client.guard.labels import Labeller
from cortex_memory.client.guard.subjects import by_lines
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history import position
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import places
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.search import Hit


def attach(workspace: Workspace, items: Sequence[Item | Hit]) -> None:
    if not workspace.root or not items:
        return
    client = workspace.client
    found = client.ties(list({item.id for item in items}))
    with Tree(workspace.root, client.settings.home) as tree:
        labeller = Labeller(tree, found, lambda: position.load(workspace).branches)
        verdicts = labeller.verdicts(client.culprits)
    for item in items:
        if verdict := verdicts.get(item.id):
            for name, value in verdict.marks().items():
                setattr(item, name, value)


def about_other_lines(workspace: Workspace, items: Sequence[Item], asked: Sequence[str]) -> set[str]:
    """The ids of the items that are only about other lines than the places `asked`."""
    if not workspace.root or not items or not any(places.split(place)[1] for place in asked):
        return set()
    from cortex_memory.client.history.parsing import definition_in  # slow to load

    files = [places.split(place)[0] for place in asked]
    found = workspace.client.ties([item.id for item in items], only=files)
    here: set[str] = set()
    elsewhere: set[str] = set()
    with Tree(workspace.root, workspace.client.settings.home) as tree:
        for path, spot in map(places.split, asked):
            lines = places.line_range(spot)
            if spot and not lines and (defined := definition_in(path, tree.on_disk(path) or b"", spot)):
                lines = (defined.start + 1, defined.stop)
            answers = by_lines(tree, found, path, [lines]) if lines else {}
            elsewhere |= {id for id, place in answers.items() if not place}
            here |= {item.id for item in items if path in item.paths and answers.get(item.id, True)}
    return elsewhere - here
