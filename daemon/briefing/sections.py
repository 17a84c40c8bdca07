"""The sections that most briefings share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from cortex_memory.daemon.briefing.packing import Item, Section, item
from cortex_memory.daemon.memory import read
from cortex_memory.daemon.projects import Project
from cortex_memory.daemon.services import Services
from cortex_memory.protocol import render
from cortex_memory.protocol.memories import FINISHED
from cortex_memory.protocol.recall import ContextIn

ANCHORED = """
m.id IN (SELECT memory_id FROM anchors WHERE project_id = $1 AND type = 'path' AND value = ANY($2))
"""


@dataclass(frozen=True)
class Ask:
    """What a briefing is for."""

    services: Services
    project: Project
    request: ContextIn
    notices: list[str] = field(default_factory=list)

    @property
    def places(self) -> list[str]:
        """The paths and the folders above them: what is said of a folder holds for its files."""
        paths = [PurePosixPath(path) for path in self.request.paths]
        return list({str(place) for path in paths for place in (path, *path.parents)})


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


async def path_decisions(ask: Ask) -> list[Section]:
    return await newest(ask, "Decisions about these files", f"m.kind = 'decision' AND {ANCHORED}", ask.places)


async def path_risks(ask: Ask) -> list[Section]:
    where = f"(m.fields -> 'risks' <> '[]' OR m.fields ->> 'category' = 'gotcha') AND {ANCHORED}"
    clauses = f"m.retired IS NULL AND {where} ORDER BY m.at DESC, m.id LIMIT 20"
    items = []
    for memory in await read.select(ask.services.pool, ask.project.id, clauses, ask.places):
        # The risk goes on the line itself, so that it is the last thing to be cut.
        risk = f" Risk: {render.one_line('; '.join(memory.risks), 240)}" if memory.risks else ""
        details = render.details(memory.model_copy(update={"risks": None}) if risk[-1:] != "…" else memory)
        items.append(Item(render.line(memory) + risk, details, memory.id))
    return [Section("Risks in these files", items)]
