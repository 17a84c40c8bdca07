from typing import Annotated

import typer

from cortex_memory.cli.options import Agent, Branch, Kinds, Project, Since, Until
from cortex_memory.cli.output import Json, show
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.wire import end_of

GROUP = "Find"


def command(
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most to list.")] = 10,
    kinds: Kinds = None,
    branch: Branch = None,
    agent: Agent = None,
    since: Since = None,
    until: Until = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List the newest memories."""
    with Workspace.open(project=project) as workspace:
        page = workspace.client.memories(
            limit=limit, kind=kinds, branch=branch, agent=agent, since=since, until=end_of(until)
        )
    text = "\n".join(render.entry(memory, memory.text) for memory in page.memories)
    show(page, as_json, text or "Nothing recorded.")
