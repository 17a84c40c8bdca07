from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import references
from cortex_memory.client.workspace import Workspace

GROUP = "Find"


def command(
    ref: Annotated[str, typer.Argument(help="An id, a key, a sha or a conversation's citation.")],
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show the whole of one memory."""
    with Workspace.open(project=project) as workspace:
        reply, text = references.expand(workspace, ref)
    show(reply, as_json, text)
