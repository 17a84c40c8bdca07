from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import facts
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.facts import Entities, Merges

GROUP = "Curate"
command = typer.Typer(no_args_is_help=True, help="The things that facts are about, and their names.")


@command.command("list")
def list_entities(
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most entities to give.")] = 200,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List entities, with how many facts name each."""
    with Workspace.open(project=project) as workspace:
        found = workspace.client.get("/entities", Entities, limit=limit)
    lines = [f"{entity.facts:>4}  {' = '.join([entity.name, *entity.aliases])}" for entity in found.entities]
    lines += ["There are more; raise --limit."] * found.more
    show(found, as_json, "\n".join(lines) or "No fact is recorded.")


@command.command()
def merges(project: Project = None, as_json: Json = False) -> None:
    """List names that may be one entity, and the pairs already decided."""
    with Workspace.open(project=project) as workspace:
        found = workspace.client.get("/merges", Merges)
    show(found, as_json, facts.merges_text(found))


@command.command()
def merge(first: str, second: str, project: Project = None) -> None:
    """Make two names one entity. Either may be a new alias."""
    _decide(project, first, second, "accept")


@command.command()
def dismiss(first: str, second: str, project: Project = None) -> None:
    """Keep two similar names apart, and stop proposing them."""
    _decide(project, first, second, "dismiss")


@command.command()
def undo(first: str, second: str, project: Project = None) -> None:
    """Take back a merge or a dismissal."""
    _decide(project, first, second, "undo")


def _decide(project: str | None, first: str, second: str, action: str) -> None:
    with Workspace.open(project=project) as workspace:
        print(facts.decide_merge(workspace.client, first, second, action))
