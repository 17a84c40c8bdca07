"""Saving drafts: which memory each one creates, revises or retires."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import merge, read, succession, tombstones
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.daemon.store.validity import dated_in_order
from cortex_memory.daemon.store.write import AnchorRow, Step, Write
from cortex_memory.protocol.drafts import AnyDraft
from cortex_memory.protocol.errors import Conflict, CortexError, Invalid, NotFound
from cortex_memory.protocol.memories import WRITTEN, Memory

SQL = load_queries(__name__)
_PINNING = {"pinned", "unpinned"}


async def save(write: Write, draft: AnyDraft) -> Memory:
    [outcome] = await save_all(write, [draft], deliberate=True)
    if isinstance(outcome, CortexError):
        raise outcome
    return outcome


async def save_all(
    write: Write, drafts: Sequence[AnyDraft], deliberate: bool = False
) -> list[Memory | CortexError]:
    """Save drafts as if one by one, in a fixed number of queries. A refused draft stops no other."""
    batch = await _load(write, drafts, deliberate)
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
    deliberate: bool
    requests: dict[str, str] = field(default_factory=dict)
    memories: dict[str, Memory] = field(default_factory=dict)
    keys: dict[tuple[str, str | None], str] = field(default_factory=dict)
    # By memory, when each of the actions in `choices` was last taken. Read only for writes that have waited.
    choices: defaultdict[str, dict[str, datetime]] = field(default_factory=lambda: defaultdict(dict))
    commit_ids: dict[str, str] = field(default_factory=dict)  # by sha, those that no memory has or had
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
        if not draft.written_at:
            return self._store(draft, current, self.write.now)
        return self._store_late(draft, current, min(draft.written_at, self.write.now))

    def _store(self, draft: AnyDraft, current: Memory | None, now: datetime) -> Memory:
        replaced = self._replaced(draft, current)
        if current and not self._starts_anew(draft, current, replaced):
            memory = merge.revised(current, draft, now)
            merge.require_room(memory, current)
        else:
            id = self.commit_ids.pop(draft.key or "", None) if draft.kind == "change" else None
            current, memory = None, merge.created(draft, now, id)
        gains = []
        if replaced:
            heir = self._succeed(replaced, memory, draft, now, is_new=not current)
            memory, gains = heir, succession.gains_noted(replaced, memory, heir)

        request_id = self._unused(draft.request_id)
        if not current:
            self._step(Step(None, memory, "created", request_id=request_id, at=now))
        elif memory is not current:
            self._step(Step(current, memory, "revised", request_id=request_id, at=now))
        if current and memory.revision == current.revision and self._is_someones_word(draft):
            # Saying `done` again changes no word, but an `in_progress` that still waits must yield to it.
            self.write.log("confirmed", memory.id, request_id=self._unused(request_id), at=now)
        for gain in gains:
            self._step(Step(memory, memory, "inherited", gain, at=now))

        if current and "paths" in draft.model_fields_set:
            self.placed_anew.append(memory.id)
        self.anchors += [(memory.id, anchor.type, anchor.value, anchor.detail) for anchor in draft.anchors]
        return memory

    def _is_someones_word(self, draft: AnyDraft) -> bool:
        """A post for a commit that gives no reason, as CI's often do, takes no side against one that does."""
        if draft.kind == "change" and not draft.why:
            return False
        return self.deliberate and draft.origin in WRITTEN

    def _succeed(self, old: Memory, new: Memory, draft: AnyDraft, now: datetime, is_new: bool) -> Memory:
        """Retire `old`, and give `new` with what it inherits."""
        succession.require_may_replace(old, new)
        gains = succession.inheritance(old, new, given=draft.values().keys())
        new = new.model_copy(update=gains) if is_new else merge.amended(new, gains, now)
        ending = {"retired": "superseded", "superseded_by": new.id, "valid_to": new.at}
        self._step(Step(old, merge.amended(old, ending, now), "superseded", at=now))
        return new

    def _store_late(self, draft: AnyDraft, current: Memory | None, then: datetime) -> Memory:
        """A write that has waited, as in a spool, undoes nothing that was done after it was written."""
        old = self.memories.get(draft.supersedes or "")
        if old and self._done_since(draft, old) - _PINNING:
            draft = draft.model_copy(update={"supersedes": None})
        if not current:
            return self._store(draft, None, then)

        since = self._done_since(draft, current)
        if since - _PINNING:
            return self._keep_as_revision(draft, current, then, was_edited="edited" in since)
        if since:
            draft = draft.model_copy(update={"pinned": current.pinned})
        return self._store(draft, current, then)

    def _done_since(self, draft: AnyDraft, memory: Memory) -> set[str]:
        """The actions that were taken on a memory after the draft was written."""
        assert draft.written_at
        times = dict(self.choices[memory.id])
        if memory.origin != "import":  # an import is nobody's word
            times["written"] = memory.updated_at
        if draft.written_at > self.write.now:  # its writer's clock was set back, so it may be of any age
            return set(times)
        return {action for action, at in times.items() if at > draft.written_at}

    def _keep_as_revision(self, draft: AnyDraft, current: Memory, then: datetime, was_edited: bool) -> Memory:
        """The late words go among the earlier wordings, and the memory stands as it is."""
        late = merge.revised(current, draft, then)
        # A post for a commit only adds to earlier ones: the newer did not mean to leave its risks empty.
        if draft.kind == "change" and not was_edited:
            filled = merge.amended(current, merge.blanks(current, draft.values()), current.updated_at)
            if filled is not current:
                self._step(Step(current, filled, "revised"))
                current = filled
        if merge.wording(late) == merge.wording(current):
            return current
        earlier = late.model_copy(update={"revision": current.revision, "updated_at": then})
        memory = current.model_copy(update={"revision": current.revision + 1})
        note = f"a newer write stands, so this is kept as revision {earlier.revision}"
        self._step(Step(earlier, memory, "arrived late", note, self._unused(draft.request_id)))
        return memory

    def _unused(self, request_id: str | None) -> str | None:
        return request_id if request_id and request_id not in self.requests else None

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


async def _load(write: Write, drafts: Sequence[AnyDraft], deliberate: bool) -> _Batch:
    db, project_id, batch = write.db, write.project.id, _Batch(write, deliberate)
    if request_ids := [draft.request_id for draft in drafts if draft.request_id]:
        for request_id, id in await db.fetch(SQL["requests"], project_id, request_ids):
            batch.requests[request_id] = id
    ids = [*batch.requests.values(), *(draft.supersedes for draft in drafts if draft.supersedes)]

    if keys := [draft.key for draft in drafts if draft.key]:
        ids += [row["id"] for row in await db.fetch(SQL["keys"], project_id, keys)]
    other_shas = await db.fetch(SQL["former_keys"], project_id, keys) if keys else []
    if short := [key for key in keys if re.fullmatch("[0-9a-f]{7,39}", key)]:
        other_shas += await db.fetch(SQL["abbreviated"], project_id, short)
    ids += [id for _, id in other_shas]

    if ids:
        for memory in await read.find(db, project_id, Filter(ids=ids), Order.LAST_WRITTEN, diff=True):
            batch.know(memory)
    batch.keys = {("change", sha): id for sha, id in other_shas} | batch.keys
    if any(draft.written_at for draft in drafts):
        for id, action, at in await db.fetch(SQL["choices"], project_id, ids):
            batch.choices[id][action] = at
    batch.commit_ids = await _free_commit_ids(write, drafts)
    return batch


async def _free_commit_ids(write: Write, drafts: Sequence[AnyDraft]) -> dict[str, str]:
    shas = [draft.sha for draft in drafts if draft.kind == "change" and draft.sha]
    if not shas:
        return {}
    ids = {sha: merge.commit_id(write.project.name, sha) for sha in shas}
    taken = {row["id"] for row in await write.db.fetch(SQL["taken"], write.project.id, list(ids.values()))}
    taken |= await tombstones.purged_ids(write, ids.values())
    return {sha: id for sha, id in ids.items() if id not in taken}
