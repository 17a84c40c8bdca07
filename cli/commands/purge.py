import sys
from typing import Annotated

import typer

from cortex_memory.cli.options import Project, Reason
from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid

GROUP = "Curate"


def command(
    refs: Annotated[list[str] | None, typer.Argument(help="Ids, keys or shas.")] = None,
    text: Annotated[
        str | None, typer.Option(help="Every memory and message that holds exactly this.")
    ] = None,
    reason: Reason = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Remove memories, or some text, from everything that Cortex stores. There is no undo."""
    ask = {"ids": refs, "text": text, "reason": reason}
    with Workspace.open(project=project) as workspace:
        if not yes and not dry_run:
            if not sys.stdin.isatty():
                raise Invalid(
                    "A purge cannot be undone. Add --yes to go ahead, or --dry-run to see its reach."
                )
            warn([curation.purge_text(curation.purge(workspace.client, **ask, dry_run=True))])
            typer.confirm("Purge for good?", abort=True, err=True)
        done = curation.purge(workspace.client, **ask, dry_run=dry_run)
    show(done, as_json, curation.purge_text(done))
