from pathlib import Path
from typing import Annotated

import typer

from cortex_memory.cli.importing import run_import
from cortex_memory.cli.options import Project
from cortex_memory.client.git.checkout import work_trees
from cortex_memory.client.transfer import claude_memory
from cortex_memory.client.workspace import Workspace


def command(
    folder: Annotated[Path | None, typer.Argument(help="Default: the one for this repository.")] = None,
    project: Project = None,
) -> None:
    """Import the notes in Claude Code's memory folder. Safe to repeat."""
    if not folder:
        with Workspace.open(project=project) as workspace:
            main = work_trees(workspace.root)[0] if workspace.root else workspace.cwd
        folder = claude_memory.default_folder(main)
    run_import(project, claude_memory.lines, folder)
