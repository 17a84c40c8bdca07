"""The sections for the focus, commitments, current facts and the user's own preferences."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from cortex_memory.daemon import projects
from cortex_memory.daemon.briefing.packing import Section, item
from cortex_memory.daemon.briefing.sections import Ask, newest
from cortex_memory.daemon.memory import read
from cortex_memory.daemon.memory.files import Files
from cortex_memory.protocol.facts import commitment_line
from cortex_memory.protocol.memories import FINISHED, FOCUS, PERSONAL

SOON = timedelta(days=3)
_DUE = "(m.fields ->> 'due')::timestamptz"
_OPEN = "m.kind = 'commitment' AND m.status <> ALL($2)"


async def pressing(ask: Ask) -> list[Section]:
    """The focus, and the commitments that are overdue or nearly due."""
    now = ask.request.now or datetime.now(UTC)
    where = f"m.retired IS NULL AND {_OPEN} AND (m.key = $3 OR {_DUE} < $4)"
    clauses = f"{where} ORDER BY m.key <> $3, {_DUE}, m.id LIMIT 20"
    found = await read.select(ask.services.pool, ask.project.id, clauses, FINISHED, FOCUS, now + SOON)
    items = [replace(item(memory), line=commitment_line(memory, now)) for memory in found]
    return [Section("Focus and commitments due", items)]


async def triggered(ask: Ask) -> list[Section]:
    files = await Files.find(ask.services.pool, ask.project.id, ask.request.paths)
    found = await files.newest("m.kind = 'commitment' AND m.status <> ALL($3)", FINISHED, limit=20)
    return [Section("Promised for when these files are next touched", [item(memory) for memory in found])]


async def still_open(ask: Ask) -> list[Section]:
    """One that waits for some files is left out of the briefings for other work."""
    is_overview = not ask.request.paths and not ask.request.task.strip()
    where = f"{_OPEN} AND ($3 OR m.paths = '{{}}')"
    return await newest(ask, "Open commitments", where, FINISHED, is_overview, limit=10)


async def facts(ask: Ask) -> list[Section]:
    return await newest(ask, "Current facts", "m.kind = 'fact'", limit=10)


async def personal(ask: Ask) -> list[Section]:
    if not ask.personal or ask.project.name == PERSONAL:
        return []
    own = replace(ask, project=await projects.find(ask.services.pool, PERSONAL))
    where = "m.kind NOT IN ('change', 'episode') AND m.status <> ALL($2)"
    return (
        await newest(own, "The user's own preferences and notes", where, FINISHED) if own.project.id else []
    )
