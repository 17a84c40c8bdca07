from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.curation import Conflicts
from cortex_memory.protocol.errors import Invalid

GROUP = "Curate"


def command(
    resolve: Annotated[str | None, typer.Option(metavar="ID", help="Retire this memory.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Keep this older one: both hold.")] = None,
    other: Annotated[
        str | None, typer.Option("--with", metavar="ID", help="The other memory. Default: the newer side.")
    ] = None,
    limit: int = 50,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List live memories that seem to disagree, or settle a pair."""
    if resolve and dismiss:
        raise Invalid("Give --resolve or --dismiss, not both.")
    with Workspace.open(project=project) as workspace:
        if older := resolve or dismiss:
            reply, text = curation.settle(workspace.client, older, other, both_hold=bool(dismiss))
            return show(reply, as_json, text)
        found = workspace.client.get("/conflicts", Conflicts, limit=limit)
    hint = "\n\nRetire an older one with --resolve ID, or keep both with --dismiss ID." * bool(found.total)
    return show(found, as_json, curation.conflicts_text(found) + hint)
