"""Typed links between memories. An open conflict is a `contradicts` link between two live ones."""

from collections.abc import Sequence

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.curation import Conflicts, Disagreement, Link, LinkType, Neighbourhood
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Memory

SQL = load_queries(__name__)


async def relate(write: Write, source: Memory, type: LinkType, targets: Sequence[str]) -> None:
    if source.id in targets:
        raise Invalid("A memory cannot be linked to itself. Name two different ones.")
    added = await write.db.fetch(SQL["add"], write.project.id, source.id, type, targets)
    if added:
        write.log("linked", source.id, f"{type} {' '.join(row['target'] for row in added)}")


async def relate_strangers(
    write: Write, type: LinkType, pairs: Sequence[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Link those pairs that are live and have no link yet, so that nobody's word is overruled."""
    sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
    added = await write.db.fetch(SQL["add_to_strangers"], write.project.id, type, sources, targets)
    for row in added:
        write.log("linked", row["source"], f"{type} {row['target']}")
    return [(row["source"], row["target"]) for row in added]


async def unrelate(write: Write, source: Memory, type: LinkType, target: Memory) -> None:
    if not await write.db.fetchval(SQL["remove"], write.project.id, source.id, type, target.id):
        raise NotFound(
            f"{source.id} has no {type} link to {target.id}. `cortex links {source.id}` lists them."
        )
    for memory, other in ((source, target), (target, source)):
        write.log("unlinked", memory.id, f"{type} {other.id}")


async def dismiss(write: Write, older: Memory, newer: Memory) -> None:
    """Both hold. They stay related, and linked memories are not compared again."""
    for memory in (older, newer):
        if memory.retired:
            raise Conflict(
                f"This conflict was settled already: {memory.id} is {memory.retired}. "
                "If both hold, restore it first."
            )
    await unrelate(write, newer, "contradicts", older)
    await relate(write, newer, "relates", [older.id])
    write.log("both hold", newer.id, older.id)


async def conflicts(db: Db, project_id: int, limit: int, among: Sequence[str] | None = None) -> Conflicts:
    rows = await db.fetch(SQL["conflicts"], project_id, limit, among)
    ids = [id for row in rows for id in (row["older"], row["newer"])]
    found = {memory.id: memory for memory in await _items(db, project_id, ids)}
    pairs = [
        Disagreement(older=found[row["older"]], newer=found[row["newer"]])
        for row in rows
        if row["older"] in found and row["newer"] in found
    ]
    return Conflicts(conflicts=pairs, total=rows[0]["total"] if rows else 0)


async def neighbourhood(db: Db, project_id: int, memory: Memory, depth: int, limit: int) -> Neighbourhood:
    ids, frontier = [memory.id], [memory.id]
    for _ in range(depth):
        frontier = [row["id"] for row in await db.fetch(SQL["neighbours"], project_id, frontier, ids, limit)]
        ids += frontier
        if not frontier or len(ids) > limit:
            break
    links = [Link(**row) for row in await db.fetch(SQL["between"], project_id, ids[:limit])]
    memories = await _items(db, project_id, ids[:limit])
    return Neighbourhood(memories=memories, links=links, more=len(ids) > limit)


async def _items(db: Db, project_id: int, ids: Sequence[str]) -> list[Item]:
    return await read.items(db, project_id, await read.by_ids(db, project_id, ids))
