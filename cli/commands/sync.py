from typing import Annotated

import typer

from cortex_memory.cli.output import warn
from cortex_memory.client.follow.sync import catch_up, sync
from cortex_memory.client.git.commits import find_reverts
from cortex_memory.client.workspace import Workspace

GROUP = "Record"


def command(hook: Annotated[str | None, typer.Option(hidden=True)] = None) -> None:
    """Follow amended, rebased and squashed commits and renamed files, and import new commits."""
    with Workspace.open(start=not hook) as workspace:
        if hook:
            # A commit that was just made here is about to be registered, so it is not imported.
            # A revert cannot wait: until it is known, agents are given what it undid.
            is_revert = bool(find_reverts(workspace.require_root(), ["HEAD"]))
            catch_up(workspace, importing=hook == "post-merge" or is_revert, wait=60)
            return
        report = sync(workspace)
    print(
        f"Followed {report.followed:,} memories to rewritten commits; imported {report.imported:,} commits."
    )
    warn(f"Refused {refusal}" for refusal in report.refused)
