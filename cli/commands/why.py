from typing import Annotated

import typer

from cortex_memory.cli.output import Json, show
from cortex_memory.client.follow.checked import Labels
from cortex_memory.client.follow.why import explain
from cortex_memory.client.workspace import Workspace

GROUP = "Find"


def command(
    target: Annotated[str, typer.Argument(help="FILE, FILE:LINE, FILE:FIRST-LAST, FILE:SYMBOL or SYMBOL.")],
    limit: Annotated[int, typer.Option(min=1, help="How many commits to show.")] = 5,
    as_json: Json = False,
) -> None:
    """Why code is as it is: the commits that wrote it, with their reasons, decisions and risks."""
    with Workspace.open() as workspace:
        why = explain(workspace, target, limit)
        show(why, as_json, Labels(workspace).added_to(why.text))
