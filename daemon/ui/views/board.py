"""Features and commitments, by where they stand."""

from dataclasses import dataclass, replace

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.ui.pages import Visit, Visiting
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import FINISHED, every_spelling

router = APIRouter()
OPEN_CARDS = 100  # of one column, at a time
FINISHED_CARDS = 10

_CARDS = Filter(kinds=["feature", "commitment"], live=True)
_TO_DO = [*every_spelling("planned"), "open"]
_BLOCKED = every_spelling("blocked")
_DROPPED = [*every_spelling("dropped"), "cancelled"]
_DONE = [status for status in FINISHED if status not in _DROPPED]
COLUMNS = {
    "To do": replace(_CARDS, statuses=_TO_DO),
    # A status is any word, and whoever made one up has begun.
    "In progress": replace(_CARDS, other_statuses=[*_TO_DO, *_BLOCKED, *_DONE, *_DROPPED]),
    "Blocked": replace(_CARDS, statuses=_BLOCKED),
    "Done": replace(_CARDS, statuses=_DONE),
    "Dropped": replace(_CARDS, statuses=_DROPPED),
}


@dataclass(frozen=True)
class Column:
    name: str
    total: int
    cards: list[Item]
    has_older: bool


@router.get("/board")
async def board(visit: Visiting) -> HTMLResponse:
    """Each column is read by itself, so that finished work never crowds out what is open."""
    if chosen := visit.asked.get("column"):
        if chosen not in COLUMNS:
            raise Invalid(f"column: give one of {', '.join(COLUMNS)}.")
        columns = [await _column(visit, chosen, OPEN_CARDS, visit.asked.get("before"))]
    else:
        columns = []
        for name in COLUMNS:
            limit = FINISHED_CARDS if name in ("Done", "Dropped") else OPEN_CARDS
            columns.append(await _column(visit, name, limit))
    return visit.page("board", "Board", columns=columns)


async def _column(visit: Visit, name: str, limit: int, before: str | None = None) -> Column:
    db, project_id = visit.reader.db, visit.reader.project.id
    found = await read.find(db, project_id, replace(COLUMNS[name], older_than=before), limit=limit + 1)
    total = await read.count(db, project_id, COLUMNS[name])
    return Column(name, total, await read.items(db, project_id, found[:limit]), len(found) > limit)
