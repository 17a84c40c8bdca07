from typing import Annotated

import typer

from cortex_memory.cli.importing import run_import
from cortex_memory.cli.options import Project
from cortex_memory.client.transfer import jsonl


def command(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="The file, or - for standard input.")],
    project: Project = None,
) -> None:
    """Import an export, or one write on each line. Safe to repeat."""
    run_import(project, jsonl.lines, file)
