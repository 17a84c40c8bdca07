from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.errors import Invalid

GROUP = "Curate"


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")] = False,
    accept: Annotated[str | None, typer.Option(metavar="ID", help="Make this proposal a pattern.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Drop this proposal for good.")] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Group repeats, propose patterns from recurring fixes, and archive faded episodes."""
    if sum(map(bool, (dry_run, accept, dismiss))) > 1:
        raise Invalid("Give only one of --dry-run, --accept and --dismiss.")
    with Workspace.open(project=project) as workspace:
        if proposal := accept or dismiss:
            memory = curation.review(workspace.client, proposal, accept=bool(accept))
            return show(memory, as_json, f"{'Accepted' if accept else 'Dismissed'}: {render.line(memory)}")
        done, text = curation.reflect(workspace.client, dry_run)
    return show(done, as_json, text)
