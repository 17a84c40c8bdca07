import time
from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, warn
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.events import ChangeEvent, Events
from cortex_memory.protocol.render import one_line

GROUP = "Find"
POLL_SECONDS = 0.5


def command(
    after: Annotated[int | None, typer.Option(help="Catch up from this seq first. Default: now.")] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Print each change as it is registered, until interrupted. It needs no Redis."""
    with Workspace.open(project=project) as starting:
        head = starting.client.get("/events", Events, limit=1).head
    seq, away = head if after is None else after, False
    # From here on a daemon that someone stops stays stopped.
    with Workspace.open(project=project, start=False) as workspace:
        warn([f"Watching {workspace.project} after seq {seq}."])
        while True:
            try:
                for event in workspace.client.events(seq):
                    print(event.model_dump_json() if as_json else _line(event), flush=True)
                    seq = event.seq
                away = False
            except Unavailable as error:
                warn([] if away else [f"{error} Still watching."])
                away = True
            time.sleep(POLL_SECONDS)


def _line(event: ChangeEvent) -> str:
    place = " ".join(filter(None, ((event.sha or "")[:10], event.branch)))
    return one_line(f"{event.seq} {event.at.astimezone():%Y-%m-%d %H:%M} {place}: {event.what}", 240)
