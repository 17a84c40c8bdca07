from typing import Annotated

import typer

from cortex_memory.cli.notes import record
from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import commitments
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.memories import FOCUS, Memories

GROUP = "Record"


def command(
    text: Annotated[list[str] | None, typer.Argument(help="What is being worked on now.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="End the focus.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Set or show the current focus, which every briefing gives."""
    with Workspace.open(project=project) as workspace:
        if text:
            return record(workspace, as_json, "commitment", **commitments.focus(" ".join(text)))
        current = [memory for memory in commitments.listing(workspace.client).memories if memory.key == FOCUS]
        if current and clear:
            commitments.close(workspace.client, current.pop().id)
        found = Memories(memories=current)
        return show(found, as_json, commitments.as_text(found) if current else "No focus is set.")
