"""Listing entities, merging them, and telling their history."""

import asyncio
from collections.abc import Iterable

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.store import names, read
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.daemon.store.write import Step, Write
from cortex_memory.daemon.text.spelling import lookalikes, spelling
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.facts import Entities, Entity, Merge, MergeIn, Merges, Timeline

_DECIDED = "SELECT alias, value, type FROM aliases WHERE project_id = $1 AND type <> 'path' ORDER BY 1, 2"
_DROP = """
DELETE FROM aliases WHERE project_id = $1 AND type <> 'path' AND alias = $2 AND value = $3 RETURNING type
"""
_ADD = "INSERT INTO aliases (project_id, alias, value, type) VALUES ($1, $2, $3, $4)"


async def listing(db: Db, project_id: int, limit: int) -> Entities:
    """Those with most facts first."""
    used = await names.in_use(db, project_id)
    groups = set((await names.resolve(db, project_id, used)).values())
    found = sorted((_entity(group, used) for group in groups), key=lambda e: (-e.facts, e.name))
    return Entities(entities=found[:limit], more=len(found) > limit)


async def timeline(db: Db, project_id: int, name: str, limit: int) -> Timeline:
    """Its facts, as subject or object, and any other memory that is anchored to it."""
    group = (await names.resolve(db, project_id, [name]))[name]
    ids = await names.about(db, project_id, [name, *group])
    found = await read.find(db, project_id, Filter(ids=ids), Order.LAST_HELD, limit + 1)
    used = await names.in_use(db, project_id)
    entity = _entity(group, {spelling(name): Entity(name=name, facts=0)} | used)
    return Timeline(
        entity=entity.name, aliases=entity.aliases, memories=found[:limit][::-1], more=len(found) > limit
    )


def _entity(group: tuple[str, ...], used: dict[str, Entity]) -> Entity:
    parts = sorted((used.get(name) or Entity(name=name, facts=0) for name in group), key=lambda e: -e.facts)
    return Entity(name=parts[0].name, aliases=[e.name for e in parts[1:]], facts=sum(e.facts for e in parts))


async def merges(db: Db, project_id: int) -> Merges:
    """Proposals are worked out from the names in use; only decisions are stored."""
    used = await names.in_use(db, project_id)
    decided = {
        (row["alias"], row["value"]): "merged" if row["type"] == "entity" else "dismissed"
        for row in await db.fetch(_DECIDED, project_id)
    }
    alike = [pair for pair in await asyncio.to_thread(lookalikes, used) if pair not in decided]
    known = await names.resolve(db, project_id, (name for pair in alike for name in pair))
    proposed = [(a, b) for a, b in alike if known[a] != known[b]]
    shown = {name: entity.name for name, entity in used.items()}
    return Merges(
        merges=[
            Merge(first=shown.get(a, a), second=shown.get(b, b), status=status)
            for (a, b), status in (dict.fromkeys(proposed, "proposed") | decided).items()
        ]
    )


async def decide(write: Write, ask: MergeIn) -> None:
    """No fact is reworded by a merge, which is why undoing one restores everything."""
    db, project_id = write.db, write.project.id
    first, second = sorted(map(spelling, (ask.first, ask.second)))
    both = f"{ask.first} and {ask.second}"
    if first == second:
        raise Invalid(f"{both} are spellings of one name. To tell them apart, record one under another name.")
    was = await db.fetchval(_DROP, project_id, first, second)
    if ask.action == "undo" and not was:
        raise NotFound(f"{both} were not merged with each other. `cortex entities merges` lists the pairs.")
    known = await names.resolve(db, project_id, [first, second])
    if ask.action == "dismiss" and known[first] == known[second]:
        raise Conflict(f"{both} are one entity through other merges. Undo one of those first.")
    if ask.action != "undo":
        await db.execute(_ADD, project_id, first, second, "entity" if ask.action == "accept" else "namesake")
    write.log({"accept": "merged", "dismiss": "kept apart", "undo": "unmerged"}[ask.action], note=both)
    if was == "entity" or ask.action == "accept":
        await regroup(write, [first, second])


async def regroup(write: Write, changed: Iterable[str]) -> None:
    """Work out anew the facts about names that have just been merged or parted."""
    db, project_id = write.db, write.project.id
    known = await names.resolve(db, project_id, changed)
    ids = await names.about(db, project_id, {name for group in known.values() for name in group})
    facts = await read.find(db, project_id, Filter(ids=ids, kinds=["fact"]))
    await write.apply([Step(fact, fact, "regrouped") for fact in facts])
