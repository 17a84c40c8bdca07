"""The names that an entity goes by."""

from collections.abc import Collection, Iterable

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.text.spelling import spelling
from cortex_memory.protocol.facts import Entity

SQL = load_queries(__name__)

# By name: every spelling of its entity, sorted.
Names = dict[str, tuple[str, ...]]


async def resolve(db: Db, project_id: int, names: Iterable[str]) -> Names:
    spelt = {name: spelling(name) for name in names}
    rows = await db.fetch(SQL["same"], project_id, list(set(spelt.values())))
    same = {row["asked"]: tuple(row["names"]) for row in rows}
    return {name: same[spelt[name]] for name in spelt}


async def about(
    db: Db, project_id: int, spellings: Collection[str], predicates: Collection[str] | None = None
) -> list[str]:
    """The ids of the memories that are anchored to any of these, retired ones too, but none forgotten."""
    return [row["id"] for row in await db.fetch(SQL["about"], project_id, spellings, predicates)]


async def in_use(db: Db, project_id: int) -> dict[str, Entity]:
    """By spelling: how facts most often write it, and in how many. Merges are not applied."""
    found: dict[str, Entity] = {}
    for name, count in await db.fetch(SQL["used"], project_id):
        found.setdefault(spelling(name), Entity(name=name, facts=0)).facts += count
    return found
