"""Reading memories back, and attaching the marks that make items of them."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from asyncpg import Record

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.memories import (
    FINISHED,
    NOT_IN_FORCE,
    Memories,
    Memory,
    Revision,
    branches_meant,
    every_spelling,
    revert_reason,
)
from cortex_memory.protocol.redaction import storable
from cortex_memory.protocol.search import Listing

SQL = load_queries(__name__)
# All of a memory but its diff, from the table under the name `m`.
COLUMNS = """
m.id, m.kind, m.key, m.title, m.body, m.fields, m.paths, m.tags, m.retired, m.pinned, m.author, m.agent,
m.origin, m.branch, m.session, m.revision, m.at, m.updated_at, m.valid_to, m.superseded_by
"""


def from_row(row: Record) -> Memory:
    return Memory(**row, **row["fields"])


async def find(
    db: Db,
    project_id: int,
    which: Filter,
    order: Order = Order.NEWEST,
    limit: int | None = None,
    diff: bool = False,
) -> list[Memory]:
    where, values = which.where(project_id)
    columns = f"{COLUMNS}, m.diff" if diff else COLUMNS
    rows = f"memories m WHERE {where}"
    if which.ids is not None:
        # Or Postgres may walk the whole project in order, and search the list of ids at each row.
        rows = f"(SELECT * FROM {rows} OFFSET 0) m"
    query = f"SELECT {columns} FROM {rows} ORDER BY {order.value} LIMIT ${len(values) + 1}"
    return [from_row(row) for row in await db.fetch(query, *values, limit)]


async def count(db: Db, project_id: int, which: Filter) -> int:
    where, values = which.where(project_id)
    total: int = await db.fetchval(f"SELECT count(*) FROM memories m WHERE {where}", *values)
    return total


async def by_ids(db: Db, project_id: int, ids: Sequence[str], diff: bool = False) -> list[Memory]:
    """Those of `ids` that exist, in the same order."""
    if not ids:
        return []
    found = {memory.id: memory for memory in await find(db, project_id, Filter(ids=ids), Order.ID, diff=diff)}
    return [found[id] for id in ids if id in found]


async def by_query(db: Db, query: str, project_id: int, *values: Any) -> list[Memory]:
    """The memories whose ids a named query gives, in its order."""
    return await by_ids(db, project_id, [row[0] for row in await db.fetch(query, project_id, *values)])


async def get(db: Db, project_id: int, ref: str) -> Memory:
    """One whole memory, by its id, its key, or the start of a sha."""
    ref = storable(ref)
    if shown := re.fullmatch(r"\s*\[(m_\w+)\]\s*", ref):  # an id, copied as every line shows it
        ref = shown[1]
    if re.fullmatch(r"[0-9a-fA-F]{7,64}", ref):
        commits = await db.fetch(SQL["by_commit"], project_id, ref.lower())
        if commits and not commits[-1]["value"].startswith(commits[0]["value"]):
            raise Invalid(f"More than one commit starts with {ref}. Give more of the sha.")
        if commits:
            ref = commits[0]["memory_id"]
    if row := await db.fetchrow(SQL["by_id_or_key"], project_id, ref):
        return from_row(row)
    raise NotFound(f"No memory {clip(ref, 80)} in this project. Search for it, and use the id of a hit.")


async def page(db: Db, project_id: int, ask: Listing) -> Memories:
    live: bool | None = None
    hidden: tuple[str, ...] = ()
    if ask.status == "proposed" and not ask.kind:
        live = False  # what waits for a person to accept it, and not the proposed decisions
    elif not ask.status and not ask.history:
        live = True
        if ask.kind == ["decision"]:  # whoever lists the decisions means those to follow
            hidden = NOT_IN_FORCE
    which = Filter(
        kinds=ask.kind or None,
        categories=every_spelling(ask.category) if ask.category else None,
        statuses=every_spelling(ask.status) if ask.status else None,
        other_statuses=hidden or None,
        other_retirements=None if ask.status else ("forgotten", "proposed"),
        live=live,
        branches=branches_meant(ask.branch) if ask.branch else None,
        agent=ask.agent,
        since=ask.since,
        until=ask.until,
        older_than=ask.before or None,
    )
    found = await find(db, project_id, which, limit=ask.limit + 1)
    if len(found) <= ask.limit:
        return Memories(memories=found)
    return Memories(memories=found[:-1], next=found[-2].id)


async def revisions(db: Db, project_id: int, memory_id: str) -> list[Revision]:
    return [Revision(**row) for row in await db.fetch(SQL["revisions"], project_id, memory_id)]


async def marks(
    db: Db, project_id: int, ids: Collection[str], now: datetime | None = None, as_of: datetime | None = None
) -> dict[str, dict[str, Any]]:
    """By id, the fields of `Marks` that the store knows. This is the only place that works them out."""
    if not ids:
        return {}
    found: dict[str, dict[str, Any]] = {id: {} for id in ids}
    for row in await db.fetch(SQL["marks"], project_id, list(ids), now or datetime.now(UTC), as_of, FINISHED):
        of_memory = found[row["id"]]
        if row["newer"]:
            of_memory |= {"outdated_by": row["newer"], "outdated_by_title": row["newer_title"]}
        if row["revert"]:
            reason = revert_reason(row["revert_body"]) or row["revert_title"]
            of_memory |= {"reverted_by": row["revert"], "revert_reason": reason}
        if row["overdue"]:
            of_memory["overdue"] = True
        if row["upcoming"]:
            of_memory["upcoming"] = True
    return found


async def items(
    db: Db, project_id: int, memories: Sequence[Memory], now: datetime | None = None
) -> list[Item]:
    found = await marks(db, project_id, {memory.id for memory in memories}, now)
    return [Item(**dict(memory) | found[memory.id]) for memory in memories]
