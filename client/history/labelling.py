"""Giving items their labels, and the places of their lines."""

import sys
from collections.abc import Sequence

from cortex_memory.client.guard.labels import Labeller, Verdict
from cortex_memory.client.guard.seeing import see
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history import position
from cortex_memory.client.importers.documents.labels import differences
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import places
from cortex_memory.protocol.items import Entry, Item, Remark
from cortex_memory.protocol.search import Hit
from cortex_memory.protocol.trails import DOCS_AGENT


def attach(workspace: Workspace, items: Sequence[Item | Hit]) -> None:
    if not workspace.root or not items:
        return
    client = workspace.client
    found = client.ties(list({item.id for item in items}))
    with Tree(workspace.root, client.settings.home) as tree:
        labeller = Labeller(tree, found, lambda: position.load(workspace).branches)
        verdicts = labeller.verdicts(client.culprits) | _of_documents(workspace, items)
    for item in items:
        if verdict := verdicts.get(item.id):
            for name, value in verdict.marks().items():
                setattr(item, name, value)


def briefing(workspace: Workspace, entries: Sequence[Entry], asked: Sequence[str]) -> list[Entry]:
    """With labels, and without what is only about other lines than the places `asked`, or out of date."""
    if not workspace.root:
        return list(entries)
    client, remarks = workspace.client, [entry for entry in entries if isinstance(entry, Remark)]
    ids = [entry.id for entry in entries if isinstance(entry, Item) and is_advice(entry)]
    ids += [remark.about for remark in remarks if remark.about]
    with Tree(workspace.root, client.settings.home) as tree:
        lines = _lines(tree, asked)
        offer = {"ties": client.ties(list(set(ids)), list(lines) or None), "items": [*map(dict, remarks)]}
        seen = see(
            tree, offer, lines, client.culprits, own_branches=lambda: position.load(workspace).branches
        )
    for id, verdict in _of_documents(
        workspace, [entry for entry in entries if isinstance(entry, Item)]
    ).items():
        seen["marks"][id] = verdict.marks()
    kept = [entry for entry in entries if (entry.id or entry.title) not in seen["leave_out"]]
    return [entry.model_copy(update=seen["marks"].get(entry.id, {})) for entry in kept]


def _of_documents(workspace: Workspace, items: Sequence[Item | Hit]) -> dict[str, Verdict]:
    """An imported document that reads otherwise in this checkout is labelled by that, and not by its code."""
    if not (ids := [item.id for item in items if item.agent == DOCS_AGENT]):
        return {}
    found = differences(workspace.require_root(), workspace.client.trails_of(ids).trails)
    return {id: Verdict(label, detail) for id, (label, detail) in found.items()}


def is_advice(item: Item) -> bool:
    """Imported commit messages are plain history: in a list, nobody expects them to be current."""
    return item.kind in ("decision", "knowledge") or (item.kind == "change" and item.origin != "import")


def _lines(tree: Tree, asked: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    """By file. Nothing, unless some lines or a symbol are asked for."""
    if not any(places.split(place)[1] for place in asked):
        return {}
    from cortex_memory.client.history.parsing import definition_in  # slow to load

    found: dict[str, list[tuple[int, int]]] = {}
    for path, spot in map(places.split, asked):
        lines = places.line_range(spot)
        if spot and not lines and (defined := definition_in(path, tree.on_disk(path) or b"", spot)):
            lines = (defined.start + 1, defined.stop)
        found.setdefault(path, []).append(lines or (1, sys.maxsize))
    return found
