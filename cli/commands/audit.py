from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.render import one_line
from cortex_memory.protocol.teams import Audit, AuditEntry

GROUP = "Team"


def command(
    memory: Annotated[str | None, typer.Argument(help="Only the memory with this id.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only this token's writes, or `owner`.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most entries to give.")] = 50,
    before: Annotated[int | None, typer.Option(help="Only entries older than this number.")] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show who wrote what, newest first."""
    with Workspace.open(project=project) as workspace:
        log = workspace.client.get("/audit", Audit, memory=memory, actor=actor, limit=limit, before=before)
    show(log, as_json, "\n".join(map(_line, log.entries)) or "No such writes.")
    if log.next and not as_json:
        warn([f"Older entries: --before {log.next}"])


def _line(entry: AuditEntry) -> str:
    about = (entry.memory_id and f"[{entry.memory_id}]", entry.title, entry.note and f"({entry.note})")
    what = " ".join(one_line(part, 100) for part in (entry.action, *about) if part)
    return f"{entry.seq:>6}  {entry.at.astimezone():%Y-%m-%d %H:%M}  {entry.actor}  {what}"
