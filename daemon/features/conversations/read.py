"""Reading conversations back."""

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.protocol.conversations import (
    Conversation,
    Injection,
    Injections,
    Message,
    Messages,
    Session,
    Sessions,
)
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.limits import KB
from cortex_memory.protocol.memories import OWN_FIELDS
from cortex_memory.protocol.render.conversations import outline

SQL = load_queries(__name__)
PAGE_MESSAGES = 500
PAGE_BYTES = 512 * KB


async def sessions(db: Db, project_id: int, agent: str | None, before: str, limit: int) -> Sessions:
    rows = await db.fetch(SQL["sessions"], project_id, None, agent, before, limit + 1, None)
    page = [Session(**row) for row in rows[:limit]]
    return Sessions(sessions=page, next=page[-1].id if len(rows) > limit else None)


async def session(db: Db, project_id: int, id: str) -> Session:
    for row in await db.fetch(SQL["sessions"], project_id, id, None, "", 1, None):
        return Session(**row)
    raise NotFound(f"No conversation {id} in this project. `cortex import transcripts` stores conversations.")


async def subagents(db: Db, project_id: int, id: str) -> list[Session]:
    rows = await db.fetch(SQL["sessions"], project_id, None, None, "", None, f"{id}.")
    return [Session(**row) for row in reversed(rows)]


async def conversation(db: Db, project_id: int, id: str, budget: int) -> Conversation:
    found = await session(db, project_id, id)
    openings = [Message(**row) for row in await db.fetch(SQL["openings"], project_id, id)]
    recorded = Filter(session=id, kinds=OWN_FIELDS.keys() - {"episode"}, live=True)
    memories = await read.items(db, project_id, await read.find(db, project_id, recorded, Order.OLDEST))
    return Conversation(**dict(found), outline=outline(id, openings, budget), memories=memories)


async def messages(db: Db, project_id: int, id: str, first: int, last: int | None) -> Messages:
    if last and last < first:
        raise Invalid(f"The range ends at {last}, before it starts at {first}. Swap them.")
    count = (await session(db, project_id, id)).messages
    last = min(last or count, count)
    rows = await db.fetch(
        SQL["page"], project_id, id, first, min(last, first + PAGE_MESSAGES - 1), PAGE_BYTES
    )
    page = [Message(**row) for row in rows]
    return Messages(session=id, messages=page, next=page[-1].n + 1 if page and page[-1].n < last else None)


async def injections(db: Db, project_id: int, id: str, personal: bool) -> Injections:
    total = (await session(db, project_id, id)).injected_tokens
    rows = await db.fetch(SQL["injections"], project_id, id, personal)
    return Injections(injections=[Injection(**row) for row in rows], tokens=total)
