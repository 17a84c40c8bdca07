from typing import Annotated

import typer

from cortex_memory.cli.notes import Personal, record, scope
from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import commitments, remembering
from cortex_memory.protocol import render

GROUP = "Record"
command = typer.Typer(no_args_is_help=True, help="Promises that come up in briefings until they are kept.")


@command.command()
def add(
    text: list[str],
    due: Annotated[str | None, typer.Option(help="A date or time, such as 2026-03-02, in your zone.")] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--path", help="Bring it up when this is next worked on. Repeatable.")
    ] = None,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Record a promise."""
    with scope(project, personal) as workspace:
        record(workspace, as_json, "commitment", due=due, paths=paths, **remembering.titled(" ".join(text)))


@command.command("list")
def list_commitments(
    closed_too: Annotated[bool, typer.Option("--all", help="Include those done or dropped.")] = False,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List the focus and the open commitments, soonest due first."""
    with scope(project, personal) as workspace:
        found = commitments.listing(workspace.client, closed_too)
    show(found, as_json, commitments.as_text(found))


@command.command()
def close(
    id: Annotated[str, typer.Argument(help="Its id or key.")],
    dropped: Annotated[bool, typer.Option("--dropped", help="It will not be done.")] = False,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Mark a commitment as done."""
    with scope(project, personal) as workspace:
        closed = commitments.close(workspace.client, id, dropped)
    show(closed, as_json, render.line(closed))
