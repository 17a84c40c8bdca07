import sys
from typing import Annotated

import typer

from cortex_memory.cli.notes import About, Personal, record, scope
from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json
from cortex_memory.client import remembering
from cortex_memory.protocol.limits import MEMORY_BYTES

GROUP = "Record"


def command(
    text: Annotated[list[str], typer.Argument(help="What to remember; - reads standard input.")],
    paths: About = None,
    at: Annotated[str | None, typer.Option(help="When it became true. Default: now.")] = None,
    supersedes: Annotated[str | None, typer.Option(help="The id of a memory that this replaces.")] = None,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Record a note, a preference or a plain fact, in your own words."""
    piped = sys.stdin.buffer.read(MEMORY_BYTES + 4).decode("utf-8-sig", "replace") if text == ["-"] else None
    fields = remembering.read(" ".join(text) if piped is None else piped)
    with scope(project, personal) as workspace:
        record(workspace, as_json, paths=paths, at=at, supersedes=supersedes, **fields)
