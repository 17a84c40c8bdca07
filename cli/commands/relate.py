from typing import Annotated

import typer

from cortex_memory.cli.options import Project, Ref
from cortex_memory.cli.output import Json, show
from cortex_memory.client.api import parse
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.curation import Link, LinkIn

GROUP = "Curate"


def command(
    source: Ref,
    target: Ref,
    type: Annotated[
        str, typer.Option(help="relates, follows, implements, reverts, contradicts or derived_from.")
    ] = "relates",
    undo: Annotated[bool, typer.Option("--undo", help="Remove the link.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Link two memories, so that finding one brings up the other."""
    ask = parse(LinkIn, source=source, target=target, type=type, remove=undo)
    with Workspace.open(project=project) as workspace:
        link = workspace.client.post("/links", ask, Link)
    show(link, as_json, f"{'Removed' if undo else 'Linked'}: {link.source} {link.type} {link.target}")
