"""Records into a project that may hold some of them already. Neither side loses a wording."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from cortex_memory.daemon.features.facts import entities
from cortex_memory.daemon.features.transfer.exporting import Row
from cortex_memory.daemon.features.transfer.tables import Shape
from cortex_memory.daemon.store import merge, projects, read
from cortex_memory.daemon.store.write import Step, Write
from cortex_memory.protocol.errors import Conflict
from cortex_memory.protocol.memories import Memory

_IDS = """
SELECT id FROM memories WHERE project_id = $1 AND key = ANY($2) UNION SELECT unnest($3::text[]) COLLATE "C"
"""
_EARLIER = """
SELECT memory_id, title, body, fields, paths, tags, written_at
FROM revisions WHERE project_id = $1 AND memory_id = ANY($2)
"""
_STATE = ("retired", "superseded_by", "valid_to")

# A key has one memory that nothing supersedes, and one before each of those that have it.
Place = tuple[str, str, str | None]


async def restore(write: Write, items: Sequence[Memory | Row], shapes: dict[str, Shape]) -> None:
    if memories := [item for item in items if isinstance(item, Memory)]:
        batch = await _load(write, memories)
        for memory in memories:
            batch.add(memory)
        await write.apply(batch.steps)
    added = 0
    for record, shape in shapes.items():
        if rows := [item.values for item in items if isinstance(item, Row) and item.record == record]:
            status = await write.db.execute(shape.insert, write.project.id, rows)
            added += int(status.split()[-1])
    if added:
        aliases = [item.values for item in items if isinstance(item, Row) and item.record == "alias"]
        await entities.regroup(write, (row["alias"] for row in aliases if row["type"] == "entity"))
        write.log("imported", note=f"{added} records beside memories")
        await projects.renew(write.db, write.project)


@dataclass
class _Batch:
    """The memories that share an id or a key with those coming in, as they stand so far."""

    by_id: dict[str, Memory] = field(default_factory=dict)
    by_place: dict[Place, Memory] = field(default_factory=dict)
    earlier: defaultdict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: defaultdict(list))
    steps: list[Step] = field(default_factory=list)

    def add(self, new: Memory) -> None:
        here = self.by_id.get(new.id)
        if not here:
            return self._put(new)
        if here.kind != new.kind:
            raise Conflict(f"{new.id} is a {here.kind} in this project. Give the {new.kind} another id.")
        ended = new if _ending(new) > _ending(here) else here
        state = {name: getattr(ended, name) for name in _STATE}
        if _mark(new) in self.earlier[new.id] or merge.wording(new) == merge.wording(here):
            return self._put(here.model_copy(update=state))
        # Each side has words that the other lacks. The later stand, and the others become a revision.
        for words in (new,) if new.updated_at >= here.updated_at else (new, here):
            revision = max(words.revision, self.by_id[new.id].revision + 1)
            self._put(words.model_copy(update=state | {"revision": revision}))
        return None

    def know(self, memory: Memory) -> None:
        if before := self.by_id.get(memory.id):
            self.by_place.pop(_place(before), None)
        self.by_id[memory.id] = self.by_place[_place(memory)] = memory

    def _put(self, memory: Memory) -> None:
        """Of two memories under one key, the lesser joins the history of the other."""
        rival = self.by_place.get(_place(memory))
        if rival and rival.id != memory.id:
            if memory.superseded_by or _precedence(rival) >= _precedence(memory):
                memory = self._behind(memory, rival)
            else:
                self._step(self._behind(rival, memory), "superseded")
        self._step(memory, "imported")

    def _behind(self, loser: Memory, winner: Memory) -> Memory:
        last, seen = winner.id, {winner.id, loser.id}
        while (older := self.by_place.get((loser.kind, loser.key, last))) and older.id not in seen:
            last = older.id
            seen.add(last)
        retired = loser.retired if loser.retired in ("forgotten", "proposed") else "superseded"
        valid_to = loser.valid_to or max(winner.at, loser.at)
        return loser.model_copy(update={"retired": retired, "superseded_by": last, "valid_to": valid_to})

    def _step(self, memory: Memory, action: str) -> None:
        before = self.by_id.get(memory.id)
        if memory != before:
            self.steps.append(Step(before, memory, action))
            self.know(memory)


def _place(memory: Memory) -> Place:
    return memory.kind, memory.key, memory.superseded_by


def _precedence(memory: Memory) -> tuple[Any, ...]:
    """What is live beats what is not, and what someone wrote beats what was imported. Then the later wins."""
    return not memory.retired, memory.origin != "import", memory.updated_at


def _ending(memory: Memory) -> tuple[bool, ...]:
    """An import moves a memory only onwards: an old file brings back nothing that has been retired."""
    return bool(memory.superseded_by), memory.retired != "proposed", bool(memory.retired)


def _mark(memory: Memory) -> tuple[Any, ...]:
    fields = _filled(to_jsonable_python(memory.fields))
    return memory.title, memory.body, fields, memory.paths, memory.tags, memory.updated_at


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    """A wording from an earlier release lacks the fields that were added since."""
    return {name: value for name, value in fields.items() if value}


async def _load(write: Write, memories: Sequence[Memory]) -> _Batch:
    db, project_id, batch = write.db, write.project.id, _Batch()
    keys, ids = [memory.key for memory in memories], [memory.id for memory in memories]
    related = [row["id"] for row in await db.fetch(_IDS, project_id, keys, ids)]
    for memory in await read.by_ids(db, project_id, related, diff=True):
        batch.know(memory)
    for row in await db.fetch(_EARLIER, project_id, ids):
        id, title, body, fields, *rest = row
        batch.earlier[id].append((title, body, _filled(fields), *rest))
    return batch
