"""The sections that most briefings share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cortex_memory.daemon.briefing.packing import Section, item
from cortex_memory.daemon.memory import read
from cortex_memory.daemon.projects import Project
from cortex_memory.daemon.services import Services
from cortex_memory.protocol.memories import FINISHED
from cortex_memory.protocol.recall import ContextIn


@dataclass(frozen=True)
class Ask:
    """What a briefing is for."""

    services: Services
    project: Project
    request: ContextIn
    personal: bool = False  # whether the reader may see the personal scope
    notices: list[str] = field(default_factory=list)


Source = Callable[[Ask], Awaitable[Sequence[Section]]]


async def newest(ask: Ask, title: str, where: str, *values: Any, limit: int = 20) -> list[Section]:
    """A section of the newest live memories `m` that match `where`, whose parameters start at $2."""
    db, live = ask.services.pool, f"m.retired IS NULL AND {where}"
    found = await read.select(db, ask.project.id, f"{live} ORDER BY m.at DESC, m.id LIMIT {limit}", *values)
    total = len(found)
    if total == limit:
        count = f"SELECT count(*) FROM memories m WHERE m.project_id = $1 AND {live}"
        total = await db.fetchval(count, ask.project.id, *values)
    return [Section(title, [item(memory) for memory in found], total - len(found))]


async def pinned(ask: Ask) -> list[Section]:
    return await newest(ask, "Pinned", "m.pinned", limit=100)


async def decisions(ask: Ask) -> list[Section]:
    return await newest(ask, "Live decisions", "m.kind = 'decision'")


async def open_features(ask: Ask) -> list[Section]:
    return await newest(ask, "Open features", "m.kind = 'feature' AND m.status <> ALL($2)", FINISHED)


async def lessons(ask: Ask) -> list[Section]:
    return await newest(
        ask, "Patterns and gotchas", "m.kind = 'knowledge' AND m.origin <> 'import'", limit=10
    )


async def recent_changes(ask: Ask) -> list[Section]:
    clauses = "m.kind = 'change' AND m.retired IS NULL ORDER BY m.at DESC, m.id DESC LIMIT 10"
    changes = await read.select(ask.services.pool, ask.project.id, clauses)
    return [Section("Recent changes", [item(change) for change in changes])]
