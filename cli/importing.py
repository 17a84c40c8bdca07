"""What the commands that import a file share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import typer

from cortex_memory.cli.output import warn
from cortex_memory.client.transfer.uploading import Line, Report, upload
from cortex_memory.client.workspace import Workspace

Source = TypeVar("Source")


def run_import(project: str | None, read: Callable[[Source, Report], Iterable[Line]], source: Source) -> None:
    """Stores what can be stored, and exits with 1 if anything was refused."""
    report = Report()
    with Workspace.open(project=project) as workspace:
        upload(workspace.client, read(source, report), report)
    refused = f"; refused {report.refused:,}" if report.refused else ""
    print(f"Stored {report.stored:,} records in {workspace.project}{refused}.")
    warn(report.reasons)
    if report.refused:
        raise typer.Exit(1)
