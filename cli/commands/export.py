import shutil
import sys
import tempfile
from pathlib import Path
from typing import IO, Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.client.transfer.markdown import page
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid, NotFound

GROUP = "Data"


def command(
    file: Annotated[Path | None, typer.Argument(help="Where to write. Default: standard output.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="A page to read, not to import.")] = False,
    project: Project = None,
    _: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write all that the project holds as JSON Lines, which `cortex import jsonl` takes back."""
    # All of it is fetched first, so that a failure leaves an earlier export in place.
    with Workspace.open(project=project) as workspace, tempfile.TemporaryFile() as export:
        with workspace.client.stream("GET", "/export", timeout=None) as reply:
            export.writelines(reply.iter_bytes())
        if file and not export.tell():
            raise NotFound(f"{workspace.project} holds nothing, so {file} was not written. Check the name.")
        export.seek(0)
        if not file:
            return _write(export, sys.stdout.buffer, workspace.project, markdown)
        try:
            with file.open("wb") as output:
                _write(export, output, workspace.project, markdown)
        except OSError as error:
            raise Invalid(f"Cannot write {file}: {error.strerror}. Choose another place.") from None


def _write(export: IO[bytes], output: IO[bytes], project: str, markdown: bool) -> None:
    if markdown:
        output.writelines(text.encode() for text in page(project, export))
    else:
        shutil.copyfileobj(export, output)
