"""What lies behind the stats, for a person to judge: each finding, and the memories that nobody opens."""

from dataclasses import dataclass
from datetime import datetime

from cortex_memory.daemon.features.guard import raised
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.errors import NotFound
from cortex_memory.protocol.guard import Outcome, WrongIn
from cortex_memory.protocol.items import Item

SQL = load_queries(__name__)


@dataclass(frozen=True)
class Told:
    """A finding that a conversation was told of."""

    kind: str
    memory: Item
    path: str
    line: int
    session: str
    at: datetime
    outcome: Outcome


@dataclass(frozen=True)
class Unopened:
    memory: Item
    times: int
    conversations: int


async def told(db: Db, project_id: int, since: datetime | None, first: int, limit: int) -> list[Told]:
    """Newest first, from the one at `first`."""
    rows = await db.fetch(raised.SQL["outcomes"], project_id, None)
    rows = [row for row in rows if not since or row["at"] >= since]
    rows.sort(key=lambda row: (row["at"], row["memory_id"], row["path"]), reverse=True)
    rows = rows[first : first + limit]
    items = await _items(db, project_id, [row["memory_id"] for row in rows])
    return [
        Told(row["kind"], item, row["path"], row["line"], row["session_id"], row["at"], row["outcome"])
        for row in rows
        if (item := items.get(row["memory_id"]))
    ]


async def unopened(db: Db, project_id: int, since: datetime | None, limit: int) -> tuple[list[Unopened], int]:
    """Those that hooks named most often, and how many there are in all."""
    findings = await db.fetch(raised.SQL["outcomes"], project_id, None)
    heeded = [row["memory_id"] for row in findings if row["outcome"] in ("taken-back", "explained")]
    rows = await db.fetch(SQL["unopened"], project_id, since, heeded, limit)
    items = await _items(db, project_id, [row["memory_id"] for row in rows])
    found = [Unopened(items[id], times, conversations) for id, times, conversations, _ in rows if id in items]
    return found, rows[0]["total"] if rows else 0


async def _items(db: Db, project_id: int, ids: list[str]) -> dict[str, Item]:
    return {
        item.id: item for item in await read.items(db, project_id, await read.by_ids(db, project_id, ids))
    }


async def mark_wrong(write: Write, ask: WrongIn) -> None:
    memory = await read.get(write.db, write.project.id, ask.memory)
    if not await write.db.fetch(
        SQL["mark_wrong"], write.project.id, memory.id, ask.kind, ask.path, ask.wrong
    ):
        raise NotFound(
            f"No hook has raised {ask.kind} for {memory.id} in {ask.path}. The page's Stats lists them."
        )
    write.log(
        "finding marked wrong" if ask.wrong else "finding restored", memory.id, f"{ask.kind} in {ask.path}"
    )
