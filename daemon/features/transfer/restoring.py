"""Records into a project that may hold some of them already. Neither side loses a wording."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any

from pydantic_core import to_jsonable_python

from cortex_memory.daemon.features.conversations import episodes
from cortex_memory.daemon.features.facts import entities
from cortex_memory.daemon.features.transfer.exporting import Row
from cortex_memory.daemon.features.transfer.tables import Shape
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import merge, projects, read, tombstones
from cortex_memory.daemon.store.write import Step, Write
from cortex_memory.daemon.text.scrubbing import Scrubber, everywhere
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.errors import Conflict, Invalid
from cortex_memory.protocol.memories import Memory

SQL = load_queries(__name__)
_STATE = ("retired", "superseded_by", "valid_to")
_IN_PARTS = (
    "This project has other messages at those numbers of the conversation. "
    "Import the file into a new project, then join the two with `cortex projects merge`."
)

Values = dict[str, Any]


class WasPurged(Invalid):
    """Some of the records were purged from this project."""

    def __init__(self, ids: Sequence[str] = ()) -> None:
        super().__init__(tombstones.REFUSAL)
        self.ids = ids


async def restore(write: Write, items: Sequence[Memory | Row], shapes: dict[str, Shape]) -> None:
    """Store all of the items, or raise: none is left out in silence."""
    scrub, typed = await tombstones.scrubber(write), await tombstones.scrubber(write, typed_only=True)
    if memories := [item for item in items if isinstance(item, Memory)]:
        if ids := await tombstones.purged(write, memories):
            raise WasPurged(ids)
        batch = await _load(write, memories)
        # Retirements go first, so that nothing loses its key to a memory that is about to be retired.
        memories.sort(key=lambda memory: not (memory.retired and memory.id in batch.by_id))
        for memory in memories:
            batch.add(_without_purged(memory, scrub))
        await write.apply(batch.steps)

    added = 0
    for record, shape in shapes.items():
        rows = [item.values for item in items if isinstance(item, Row) and item.record == record]
        if not rows:
            continue
        if record == "revision":
            rows = await _new_revisions(write, rows, scrub)
        elif record == "injection":
            rows = await _new_injections(write, rows)
        elif record == "anchor":  # storing a fact has tied it to the names that it has here
            rows = [row for row in rows if (row["type"], row["detail"]) != ("entity", "fact")]
            write.to_index.update(row["memory_id"] for row in rows if row["type"] in ("symbol", "entity"))
        elif record == "alias" and await tombstones.purged_names(write, rows):
            raise WasPurged
        rows = [_scrubbed(record, row, scrub) for row in rows]
        if record != "tombstone" and typed.finds(rows):
            raise WasPurged
        added += await _insert(write, record, shape, rows)
    if added:
        aliases = [item.values for item in items if isinstance(item, Row) and item.record == "alias"]
        await entities.regroup(write, (row["alias"] for row in aliases if row["type"] == "entity"))
        write.log("imported", note=f"{added} records beside memories")
        await projects.renew(write.db, write.project)


async def require_true_citations(write: Write, memories: Sequence[Memory]) -> None:
    """An imported stretch starts when its first message does. If not, it would cite other text here."""
    starts = {}
    for memory in filter(episodes.is_stretch, memories):
        with suppress(Invalid):  # a key that only looks like a citation
            cited = Citation.parse(memory.key)
            starts[cited.session, cited.first] = memory.at
    if not starts:
        return
    for session, n, at in await write.db.fetch(SQL["times"], write.project.id, *zip(*starts, strict=True)):
        if at != starts[session, n]:
            raise Conflict(_IN_PARTS)


async def _insert(write: Write, record: str, shape: Shape, rows: list[Values]) -> int:
    status = await write.db.execute(shape.insert, write.project.id, rows)
    added = int(status.split()[-1])
    if added < len(rows) and await write.db.fetchval(shape.clashes, write.project.id, rows):
        if record == "message":
            raise Conflict(_IN_PARTS)
        raise Conflict(f"This project has another {record} in its place, and cannot keep both.")
    return added


def _without_purged(memory: Memory, scrub: Scrubber) -> Memory:
    if not episodes.is_copy(memory):
        return memory
    return memory.model_copy(update=episodes.scrubbed(memory, scrub))


def _scrubbed(record: str, row: Values, scrub: Scrubber) -> Values:
    """An export from before a purge still holds the words, in its conversations."""
    if record == "message":
        return scrub.message(row)
    names = {"session": ("title", "agent", "branch"), "injection": ("text", "subject")}.get(record, ())
    return row | {name: everywhere(row[name], scrub) for name in names}


async def _new_revisions(write: Write, rows: list[Values], scrub: Scrubber) -> list[Values]:
    """Each side counts a memory's revisions by itself. A wording whose number is taken gets the next."""
    db, project_id, ids = write.db, write.project.id, list({row["memory_id"] for row in rows})
    memories = {memory.id: memory for memory in await read.by_ids(db, project_id, ids)}
    counts = {id: memory.revision for id, memory in memories.items()}
    known = {(id, _mark(memory)) for id, memory in memories.items()}
    taken = set()
    for stored in await db.fetch(SQL["earlier"], project_id, ids):
        known.add((stored["memory_id"], _mark_of_row(dict(stored))))
        taken.add((stored["memory_id"], stored["revision"]))

    new = []
    for row in rows:
        id = row["memory_id"]
        if id in memories and episodes.is_copy(memories[id]):
            words = {name: row[name] for name in ("title", "body", "paths", "tags", "author", "agent")}
            scrubbed = episodes.scrubbed(memories[id].model_copy(update=words), scrub)
            row = row | {name: scrubbed[name] for name in words}
        if id in memories and ((id, row["revision"]) in taken or row["revision"] >= counts[id]):
            if (id, _mark_of_row(row)) in known:
                continue
            row = row | {"revision": counts[id]}
            counts[id] += 1
        known.add((id, _mark_of_row(row)))
        taken.add((id, row["revision"]))
        new.append(row)
    await db.execute(SQL["count_revisions"], project_id, list(counts), list(counts.values()))
    return new


async def _new_injections(write: Write, rows: list[Values]) -> list[Values]:
    """Nothing cites their numbers, so one whose number is taken goes last."""

    def occasion(row: Values) -> tuple[Any, ...]:
        return row["session_id"], row["at"], row["event"], row["subagent"]

    stored = await write.db.fetch(SQL["injections"], write.project.id, [row["session_id"] for row in rows])
    known = {occasion(dict(row)) for row in stored}
    taken: defaultdict[str, set[int]] = defaultdict(set)
    for session, n, *_ in stored:
        taken[session].add(n)
    new = []
    for row in rows:
        if occasion(row) not in known:
            numbers = taken[row["session_id"]]
            n = max(numbers) + 1 if row["n"] in numbers else row["n"]
            numbers.add(n)
            new.append(row | {"n": n})
    return new


@dataclass
class _Batch:
    """The memories that share an id or a key with those coming in, or succeed them, as they stand so far."""

    by_id: dict[str, Memory] = field(default_factory=dict)
    # By kind and key, the one memory that nothing supersedes.
    holders: dict[tuple[str, str], Memory] = field(default_factory=dict)
    earlier: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    steps: list[Step] = field(default_factory=list)

    def add(self, new: Memory) -> None:
        if self._succeeds_itself(new):
            # There B replaced A, and here A replaced B. To take both would leave neither.
            retired = "forgotten" if new.retired == "forgotten" else None
            new = new.model_copy(update={"retired": retired, "superseded_by": None, "valid_to": None})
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
        # A commit has one id in every store, and its bare message never replaces someone's reasons.
        new_stands = new.updated_at >= here.updated_at
        if new.kind == "change" and (new.origin == "import") != (here.origin == "import"):
            new_stands = here.origin == "import"
        for words in (new,) if new_stands else (new, here):
            revision = max(words.revision, self.by_id[new.id].revision + 1)
            self._put(words.model_copy(update=state | {"revision": revision}))
        return None

    def know(self, memory: Memory) -> None:
        before = self.by_id.get(memory.id)
        if before and not before.superseded_by:
            del self.holders[before.kind, before.key]
        self.by_id[memory.id] = memory
        if not memory.superseded_by:
            self.holders[memory.kind, memory.key] = memory

    def _succeeds_itself(self, memory: Memory) -> bool:
        successor, seen = memory.superseded_by, {memory.id}
        while successor in self.by_id and successor not in seen:
            seen.add(successor)
            successor = self.by_id[successor].superseded_by
        return successor == memory.id

    def _put(self, memory: Memory) -> None:
        """Of two memories under one key, the lesser joins the history of the other, and hands on its pin."""
        rival = self.holders.get((memory.kind, memory.key))
        if rival and rival.id != memory.id and not memory.superseded_by:
            if _precedence(rival) >= _precedence(memory):
                self._step(_with_pin_of(memory, rival), "pinned")
                memory = _behind(memory, rival)
            else:
                self._step(_behind(rival, memory), "superseded")
                memory = _with_pin_of(rival, memory)
        self._step(memory, "imported")

    def _step(self, memory: Memory, action: str) -> None:
        before = self.by_id.get(memory.id)
        if memory != before:
            self.steps.append(Step(before, memory, action))
            self.know(memory)


def _with_pin_of(loser: Memory, winner: Memory) -> Memory:
    if loser.pinned and not loser.retired:
        return winner.model_copy(update={"pinned": True})
    return winner


def _behind(loser: Memory, winner: Memory) -> Memory:
    retired = loser.retired if loser.retired in ("forgotten", "proposed") else "superseded"
    valid_to = loser.valid_to or max(winner.at, loser.at)
    return loser.model_copy(update={"retired": retired, "superseded_by": winner.id, "valid_to": valid_to})


def _precedence(memory: Memory) -> tuple[Any, ...]:
    """What is live beats what is not, and what someone wrote beats what was imported. Then the later wins."""
    return not memory.retired, memory.origin != "import", memory.updated_at


def _ending(memory: Memory) -> tuple[bool, ...]:
    """An import moves a memory only onwards: an old file brings back nothing that has been retired."""
    return bool(memory.superseded_by), memory.retired != "proposed", bool(memory.retired)


def _mark(memory: Memory) -> str:
    return _mark_of_row(merge.wording(memory) | {"written_at": memory.updated_at})


def _mark_of_row(row: Values) -> str:
    """By which to know one wording, whatever its number."""
    # A wording from an earlier release lacks the fields that were added since.
    fields = {name: value for name, value in row["fields"].items() if value}
    parts = [row["title"], row["body"], fields, row["paths"], row["tags"], row["written_at"].astimezone(UTC)]
    return json.dumps(to_jsonable_python(parts), sort_keys=True)


async def _load(write: Write, memories: Sequence[Memory]) -> _Batch:
    db, project_id, batch = write.db, write.project.id, _Batch()
    keys, ids = [memory.key for memory in memories], [memory.id for memory in memories]
    successors = [memory.superseded_by for memory in memories if memory.superseded_by]
    related = [row["id"] for row in await db.fetch(SQL["related"], project_id, keys, ids, successors)]
    for memory in await read.by_ids(db, project_id, related, diff=True):
        batch.know(memory)
    for row in await db.fetch(SQL["earlier"], project_id, ids):
        batch.earlier[row["memory_id"]].add(_mark_of_row(dict(row)))
    return batch
