from typing import Annotated

import typer

from cortex_memory.cli.importing import run_import
from cortex_memory.cli.options import Project
from cortex_memory.client.transfer import mcp_memory


def command(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="Its memory.jsonl, or the older memory.json.")],
    project: Project = None,
) -> None:
    """Import the knowledge graph of the official MCP memory server. Safe to repeat."""
    run_import(project, mcp_memory.lines, file)
