"""The guard's commands."""

import json
from typing import Annotated

import typer

from cortex_memory.cli.shared import Json, Project, show, warn
from cortex_memory.client import operations
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.health import VERSION
from cortex_memory.protocol.render import guard


def check(
    staged: Annotated[bool, typer.Option("--staged", help="Check only what is staged.")] = False,
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="Check all since this commit, such as origin/main.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 on a finding that is no hint.")
    ] = False,
    sarif: Annotated[bool, typer.Option("--sarif", help="Print SARIF, for code scanning.")] = False,
    as_json: Json = False,
    hook: Annotated[bool, typer.Option("--hook", hidden=True)] = False,
) -> None:
    """Check whether your changes undo a fix or break a rule.

    It also finds reverted changes that come back, and edits to lines that a recorded risk is about.
    """
    if sarif and as_json:
        raise Invalid("--sarif and --json are two formats. Give one of them.")
    with Workspace.open(start=not hook) as workspace:
        found = operations.check(workspace, staged=staged, base=base)
    if sarif:
        print(json.dumps(guard.sarif(found, VERSION), indent=2))
    elif found.findings or not hook:  # a git hook with nothing to say says nothing
        show(found, as_json, guard.checked(found))
    if sarif or as_json:
        warn(found.notices)
    if strict and found.fails:
        raise typer.Exit(1)


def stats(
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Count from this date or time.")] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show what the hooks cost, and what came of it.

    Tokens by moment, what became of each finding, and how many memories were opened.
    """
    with Workspace.open(project=project) as workspace:
        found = workspace.client.stats(since)
    show(found, as_json, guard.stats(found))
