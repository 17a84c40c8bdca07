"""Saving drafts: which memory each one creates, revises or retires."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cortex_memory.daemon.store import merge, read, tombstones
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.daemon.store.validity import dated_in_order
from cortex_memory.daemon.store.write import AnchorRow, Step, Write
from cortex_memory.protocol.drafts import AnyDraft
from cortex_memory.protocol.errors import Conflict, CortexError, Invalid, NotFound
from cortex_memory.protocol.memories import Memory

_REQUESTS = "SELECT request_id, memory_id FROM events WHERE project_id = $1 AND request_id = ANY($2)"
_KEYS = "SELECT id FROM memories WHERE project_id = $1 AND key = ANY($2)"
_FORMER_KEYS = """
SELECT value, memory_id FROM anchors
WHERE project_id = $1 AND type = 'commit' AND value = ANY($2) AND detail = 'former key'
"""
_ABBREVIATED = """
SELECT short, min(id) FROM unnest($2::text[]) AS short JOIN memories ON key > short AND key < short || '~'
WHERE project_id = $1 AND kind = 'change' AND length(key) IN (40, 64) AND superseded_by IS NULL
GROUP BY short HAVING count(DISTINCT id) = 1
"""


async def save(write: Write, draft: AnyDraft) -> Memory:
    [outcome] = await save_all(write, [draft], deliberate=True)
    if isinstance(outcome, CortexError):
        raise outcome
    return outcome


async def save_all(
    write: Write, drafts: Sequence[AnyDraft], deliberate: bool = False
) -> list[Memory | CortexError]:
    """Save drafts as if one by one, in a fixed number of queries. A refused draft stops no other."""
    batch = await _load(write, drafts)
    outcomes: list[Memory | CortexError] = []
    barred = await tombstones.barred(write, drafts, deliberate)
    for draft, is_purged in zip(dated_in_order(drafts, write.now), barred, strict=True):
        try:
            outcomes.append(Invalid(tombstones.REFUSAL) if is_purged else batch.add(draft))
        except CortexError as refusal:
            outcomes.append(refusal)
    ended = await write.apply(batch.steps)
    await write.forget_places(batch.placed_anew)
    await write.anchor(batch.anchors)
    return [ended.get(done.id, done) if isinstance(done, Memory) else done for done in outcomes]


@dataclass
class _Batch:
    """The memories that some drafts touch, as they stand after the drafts added so far."""

    write: Write
    requests: dict[str, str]
    memories: dict[str, Memory] = field(default_factory=dict)
    keys: dict[tuple[str, str | None], str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    anchors: list[AnchorRow] = field(default_factory=list)
    placed_anew: list[str] = field(default_factory=list)

    def know(self, memory: Memory) -> None:
        self.memories[memory.id] = memory
        if not memory.superseded_by or (memory.kind, memory.key) not in self.keys:
            self.keys[memory.kind, memory.key] = memory.id

    def add(self, draft: AnyDraft) -> Memory:
        current = self.memories.get(self.keys.get((draft.kind, draft.key), ""))
        if done := self.memories.get(self.requests.get(draft.request_id or "", "")):
            if draft.key and draft.key != done.key and current is not done:
                raise Conflict(f"This request_id was used for {done.id}. Give each write its own.")
            return done
        if current and current.key != draft.key:  # the sha is abbreviated, or has been rewritten since
            draft = draft.model_copy(update={"sha": current.sha})
        replaced = self._replaced(draft, current)
        if current and not self._starts_anew(draft, current, replaced):
            memory = merge.revised(current, draft, self.write.now)
        else:
            current, memory = None, merge.created(draft, self.write.now)
        if replaced:
            merge.require_may_replace(replaced, memory)
            gains = merge.inheritance(replaced, memory, given=draft.values().keys())
            memory = (
                merge.amended(memory, gains, self.write.now) if current else memory.model_copy(update=gains)
            )
        if replaced:
            ending = {"retired": "superseded", "superseded_by": memory.id, "valid_to": memory.at}
            self._step(Step(replaced, merge.amended(replaced, ending, self.write.now), "superseded"))
        if memory is not current:
            request_id = None if draft.request_id in self.requests else draft.request_id or None
            self._step(Step(current, memory, "revised" if current else "created", request_id=request_id))
        if current and "paths" in draft.model_fields_set:
            self.placed_anew.append(memory.id)
        self.anchors += [(memory.id, anchor.type, anchor.value, anchor.detail) for anchor in draft.anchors]
        return memory

    def _starts_anew(self, draft: AnyDraft, current: Memory, replaced: Memory | None) -> bool:
        """Whether a draft makes a new memory, although `current` has its key."""
        if current is replaced:  # it says so itself
            return True
        if not current.superseded_by:
            return False
        # A superseded memory is history. An import must not start it again.
        if draft.origin == "import":
            return False
        # A commit has one set of written reasons, whatever became of them.
        if draft.kind == "change" and current.origin != "import":
            return False
        # The very same words are a late retry of the first write. Anything else is a new memory.
        return replaced is not None or merge.revised(current, draft, self.write.now) is not current

    def _replaced(self, draft: AnyDraft, current: Memory | None) -> Memory | None:
        """The memory that the draft retires, unless an earlier try did that already."""
        if not draft.supersedes:
            return None
        old = self.memories.get(draft.supersedes)
        if not old:
            raise NotFound(f"supersedes: no memory {draft.supersedes} in this project. Use the id of a hit.")
        if not old.superseded_by:
            return old
        if current and old.superseded_by == current.id:
            return None
        raise Conflict(f"{old.id} was already replaced by {old.superseded_by}. Supersede that one instead.")

    def _step(self, step: Step) -> None:
        self.steps.append(step)
        self.know(step.after)
        if step.request_id:
            self.requests[step.request_id] = step.after.id


async def _load(write: Write, drafts: Sequence[AnyDraft]) -> _Batch:
    db, project_id = write.db, write.project.id
    request_ids = [draft.request_id for draft in drafts if draft.request_id]
    requests = await db.fetch(_REQUESTS, project_id, request_ids) if request_ids else []
    batch = _Batch(write, {row["request_id"]: row["memory_id"] for row in requests})
    keys = [draft.key for draft in drafts if draft.key]
    ids = [row["id"] for row in await db.fetch(_KEYS, project_id, keys)] if keys else []
    former = dict(map(tuple, await db.fetch(_FORMER_KEYS, project_id, keys))) if keys else {}
    if short := [key for key in keys if re.fullmatch("[0-9a-f]{7,39}", key)]:
        former |= dict(map(tuple, await db.fetch(_ABBREVIATED, project_id, short)))
    ids += [
        *former.values(),
        *batch.requests.values(),
        *(draft.supersedes for draft in drafts if draft.supersedes),
    ]
    if ids:
        for memory in await read.find(db, project_id, Filter(ids=ids), Order.LAST_WRITTEN, diff=True):
            batch.know(memory)
    batch.keys = {("change", sha): id for sha, id in former.items()} | batch.keys
    return batch
