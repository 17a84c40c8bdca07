from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from cortex_memory.cli.output import warn
from cortex_memory.client.follow.sync import catch_up
from cortex_memory.client.history import import_git
from cortex_memory.client.workspace import Workspace


def command(
    revision: Annotated[str | None, typer.Argument(help="A branch or commit. Default: HEAD.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many of the newest commits.")] = None,
) -> None:
    """Import commit history, newest first. It resumes, and never overwrites an agent's reasoning."""
    with Workspace.open() as workspace:
        import_history(workspace, revision, limit)


def import_history(workspace: Workspace, revision: str | None = None, limit: int | None = None) -> None:
    """Import under a progress bar, and say how it went."""
    catch_up(workspace, importing=False)  # or a rewritten commit would be imported beside its old memory
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Importing commits", total=None)
        report = import_git(
            workspace,
            lambda done, total: bar.update(task, completed=done, total=total),
            revision=revision,
            limit=limit,
        )
    known = f"; {report.known:,} were there already" if report.known else ""
    print(f"Imported {report.imported:,} commits into {workspace.project}{known}.")
    warn(f"Refused {refusal}" for refusal in report.refused)
