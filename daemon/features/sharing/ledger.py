"""The records that this project holds, and whether each is in the ref."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from cortex_memory.daemon.features.sharing import records
from cortex_memory.daemon.features.sharing.records import History, Record
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store.write import Write

SQL = load_queries(__name__)


async def histories(db: Db, project_id: int, ids: Collection[str]) -> defaultdict[str, History]:
    found: defaultdict[str, History] = defaultdict(History)
    for id, line, sent in await db.fetch(SQL["of_memories"], project_id, list(ids)):
        record = records.stored(id, line)
        found[record.memory].add(record)
        if not sent:
            found[record.memory].unsent.add(id)
    return found


async def add(write: Write, new: Sequence[Record], in_ref: bool) -> None:
    if new:
        rows = [(record.id, record.memory, record.type, record.target, record.line) for record in new]
        await write.db.execute(SQL["add"], write.project.id, in_ref, *zip(*rows, strict=True))


async def remove(write: Write, ids: Sequence[bytes]) -> None:
    if ids:
        await write.db.execute(SQL["remove"], write.project.id, ids)


async def bury(write: Write, ids: Sequence[str]) -> bool:
    """Delete the records of purged memories. Gives whether the ref holds any, and so has to be rewritten."""
    published = {row["memory_id"] for row in await write.db.fetch(SQL["bury"], write.project.id, ids)}
    await order_purge(write, published)
    return bool(published)


async def order_purge(write: Write, ids: Collection[str]) -> None:
    """Have the next sync take these memories out of the ref, and tell the other clones."""
    if not ids:
        return
    known = {row["memory_id"] for row in await write.db.fetch(SQL["purged"], write.project.id, list(ids))}
    # The commit that carries it says who sent it.
    new = [records.make(id, ("purge", ""), True, None, "cortex", write.now) for id in ids if id not in known]
    await add(write, new, in_ref=False)
    await write.db.execute(SQL["uncleared"], write.project.id, list(ids))
