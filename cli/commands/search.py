from typing import Annotated

import typer

from cortex_memory.cli.options import Agent, Branch, Kinds, Project, Since, Until
from cortex_memory.cli.output import Json, show
from cortex_memory.client import searching
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.wire import end_of

GROUP = "Find"


def command(
    query: Annotated[list[str] | None, typer.Argument(help="A question, identifier, path or sha.")] = None,
    path: Annotated[list[str] | None, typer.Option(help="A file that you work on. Repeatable.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most hits to give.")] = 10,
    kinds: Kinds = None,
    under: Annotated[str | None, typer.Option(help="Only memories about this file or folder.")] = None,
    branch: Branch = None,
    agent: Agent = None,
    since: Since = None,
    until: Until = None,
    as_of: Annotated[str | None, typer.Option(help="Only what held at this time, or that day's end.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Include what was superseded.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each signal's share of a hit.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Search the project's memory."""
    with Workspace.open(project=project) as workspace:
        found = searching.search(
            workspace,
            " ".join(query or ()),
            paths=path,
            limit=limit,
            kinds=kinds,
            under=under and workspace.relative(under),
            branch=branch,
            agent=agent,
            since=since,
            until=end_of(until),
            as_of=end_of(as_of),
            history=history,
            explain=explain,
        )
    show(found, as_json, searching.as_text(found, snippets_bytes=200 * limit))
