from typing import Annotated

import typer

from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client.register import register_change
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.render import printable

GROUP = "Record"


def command(
    what: Annotated[str | None, typer.Option(help="What changed. Default: the commit's subject.")] = None,
    why: Annotated[str | None, typer.Option(help="Why it changed.")] = None,
    decision: Annotated[list[str] | None, typer.Option(help="A choice that was made. Repeatable.")] = None,
    risk: Annotated[list[str] | None, typer.Option(help="What could go wrong. Repeatable.")] = None,
    sha: Annotated[str | None, typer.Option(help="The commit. Default: HEAD.")] = None,
    branch: Annotated[str | None, typer.Option(help="The branch, where git cannot tell, as in CI.")] = None,
    strict: Annotated[
        bool, typer.Option(help="Fail if the write had to be spooled: a CI runner keeps no spool.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record why a commit was made. Its sha, branch, files and diff come from git."""
    with Workspace.open() as workspace:
        reasons = {"what": what, "why": why, "decisions": decision, "risks": risk}
        done = register_change(workspace, sha=sha, branch=branch, **reasons)
    if done.memory:
        show(done.memory, as_json, done.summary)
        warn(done.notes if as_json else [])
    elif strict:
        raise Unavailable(f"{done.summary} Check CORTEX_SERVER, then run this again.")
    elif as_json:
        print('{"spooled": true}')
        warn([done.summary])
    else:
        print(printable(done.summary))
