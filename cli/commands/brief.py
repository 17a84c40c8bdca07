from typing import Annotated

import typer

from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client.follow import checked
from cortex_memory.client.workspace import Workspace

GROUP = "Find"


def command(
    paths: Annotated[list[str], typer.Argument(help="Files or folders.")],
    task: Annotated[str, typer.Option(help="What you mean to do to them.")] = "",
    budget: Annotated[int, typer.Option(help="Tokens.")] = 2000,
    as_json: Json = False,
) -> None:
    """What to know before touching these files."""
    with Workspace.open() as workspace:
        briefing = checked.context(workspace, task, paths=paths, budget=budget)
    show(briefing, as_json, briefing.text or "Nothing is recorded about these files.")
    warn([] if as_json else briefing.notices)
