from typing import Annotated

import typer

from cortex_memory.cli.options import Project, Ref
from cortex_memory.cli.output import Json, show
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render

GROUP = "Curate"


def command(
    ref: Ref,
    undo: Annotated[bool, typer.Option("--undo", help="Unpin it.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Put a memory in every briefing."""
    with Workspace.open(project=project) as workspace:
        memory = curation.act(workspace.client, "pin", ref, pinned=not undo)
    show(memory, as_json, f"{'Unpinned' if undo else 'Pinned'}: {render.line(memory)}")
