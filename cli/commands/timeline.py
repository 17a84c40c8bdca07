from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import facts
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.facts import Timeline

GROUP = "Find"


def command(
    entity: Annotated[list[str], typer.Argument(help="Any of its names.")],
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most entries to give.")] = 200,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show what has been true of an entity, and when."""
    with Workspace.open(project=project) as workspace:
        timeline = workspace.client.get("/timeline", Timeline, entity=" ".join(entity), limit=limit)
    show(timeline, as_json, facts.timeline_text(timeline))
