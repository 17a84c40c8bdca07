"""What the commands that record a person's own words share."""

from typing import Annotated, Any

import typer

from cortex_memory.cli.output import show
from cortex_memory.client.curation import rivals_text
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.memories import PERSONAL

Personal = Annotated[bool, typer.Option("--personal", help="In your own scope, which joins every briefing.")]
About = Annotated[list[str] | None, typer.Option("--path", help="A file or folder it is about. Repeatable.")]


def scope(project: str | None, personal: bool) -> Workspace:
    return Workspace.open(project=PERSONAL if personal else project)


def record(workspace: Workspace, as_json: bool, kind: str, **fields: Any) -> None:
    fields["paths"] = fields.get("paths") and [workspace.relative(path) for path in fields["paths"]]
    if memory := workspace.client.write_or_spool(kind, origin="user", **fields):
        show(memory, as_json, f"Recorded in {workspace.project}: {render.line(memory)}{rivals_text(memory)}")
    else:
        print('{"spooled": true}' if as_json else "Cortex cannot be reached. This is spooled for later.")
