from typing import Annotated

import typer

from cortex_memory.cli.options import Project, Reason, Ref
from cortex_memory.cli.output import Json, show
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render

GROUP = "Curate"


def command(
    ref: Ref,
    reason: Reason = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Bring back a forgotten, archived or superseded memory.")
    ] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Hide a memory from every search and briefing. It can be brought back."""
    with Workspace.open(project=project) as workspace:
        memory = curation.act(workspace.client, "restore" if undo else "forget", ref, reason=reason)
    hint = "" if undo else f"\nTo bring it back: cortex forget --undo {memory.id}"
    show(memory, as_json, f"{'Restored' if undo else 'Forgot'}: {render.line(memory)}{hint}")
