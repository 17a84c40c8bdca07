from typing import Annotated

import typer

from cortex_memory.cli.options import Project, Ref
from cortex_memory.cli.output import Json, show
from cortex_memory.client import curation
from cortex_memory.client.api import segment
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.curation import Neighbourhood

GROUP = "Curate"


def command(
    ref: Ref,
    depth: Annotated[int, typer.Option(help="How many links to follow, up to 3.")] = 1,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show what a memory is linked to, replaces or was replaced by."""
    with Workspace.open(project=project) as workspace:
        found = workspace.client.get(f"/memories/{segment(ref)}/links", Neighbourhood, depth=depth)
    show(found, as_json, curation.links_text(found))
