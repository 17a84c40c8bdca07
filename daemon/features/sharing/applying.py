"""Bringing memories into line with their records. The same records give the same memories in every clone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cortex_memory.daemon.features.sharing import capture, ledger, offers
from cortex_memory.daemon.features.sharing.capture import Local
from cortex_memory.daemon.features.sharing.records import WORDS, History, Record
from cortex_memory.daemon.features.upkeep import links
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import merge, read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.store.write import AnchorRow, Step, Write
from cortex_memory.protocol.memories import FOCUS, Memory

SQL = load_queries(__name__)

# The store has one memory for each kind, key and successor.
Place = tuple[str, str, str | None]


@dataclass
class _Plan:
    """One memory, from how it stands here to how its records have it."""

    history: History
    words: Record
    local: Local | None
    after: Memory

    @property
    def before(self) -> Memory | None:
        return self.local.memory if self.local else None

    @property
    def has_new_words(self) -> bool:
        return not self.local or self.local.words != self.words.id

    @property
    def stays_here(self) -> bool:
        """It was forgotten before it was sent, so no other clone knows what it leads to."""
        is_unsent = self.history.unsent.issuperset(self.history.parts[WORDS])
        return is_unsent and bool(self.history.value("forgotten")) and not self.words.is_imported

    @property
    def has_moved(self) -> bool:
        """Whether its new words are about other lines or symbols."""
        earlier = self.history.parts[WORDS].get(self.local.words or b"") if self.local else None
        return earlier is not None and _places(earlier) != _places(self.words)

    def set(self, **values: Any) -> None:
        self.after = self.after.model_copy(update=values)


def _places(words: Record) -> set[str]:
    return {anchor.value for anchor in words.draft.anchors if anchor.type in ("lines", "symbol")}


async def apply_records(write: Write, ids: Collection[str], new: Collection[bytes]) -> list[str]:
    """`new` are the records that have just arrived. Gives the memories that changed."""
    if not ids:
        return []
    histories = await _with_related(write, ids)
    here = {local.memory.id: local for local in await capture.load(write, list(histories))}
    plans = {}
    for id, history in histories.items():
        if plan := _plan(write, history, here.get(id)):
            plans[id] = plan

    _supersede(plans)
    clashes, making_way = await _give_keys(write, plans)
    for plan in plans.values():
        # Otherwise anyone could put words into every briefing, by editing a memory that is pinned here.
        if plan.before and merge.wording(plan.before) != merge.wording(plan.after):
            plan.set(pinned=False)
    steps = [step for plan in plans.values() for step in _steps(plan, new)]
    await write.apply(making_way)
    await write.apply(steps)
    await write.forget_places([id for id, plan in plans.items() if plan.has_new_words])
    await write.anchor(anchor for plan in plans.values() for anchor in _anchors(plan))
    relinked = await _link(write, plans)
    if clashes:
        await links.relate_strangers(write, "contradicts", clashes)
    moved = {id for id, plan in plans.items() if plan.after.kind != "change" and plan.has_moved}
    await offers.update(
        write, [(plan.history, plan.before, plan.after) for plan in plans.values()], new, moved
    )

    synced = await capture.load(write, list({*plans, *relinked}))
    for local in synced:
        if local.memory.id in plans:
            local.words = plans[local.memory.id].words.id
    await capture.mark_synced(write, [local for local in synced if local.words])
    return list({step.after.id for step in steps} | relinked)


async def _with_related(write: Write, ids: Collection[str]) -> dict[str, History]:
    """Also of every memory that is tied to these by supersession, or that asks for the same key."""
    found: dict[str, History] = {}
    asked = set(ids)
    while asked:
        loaded = await ledger.histories(write.db, write.project.id, asked)
        found |= {id: loaded[id] for id in asked}
        successors: set[str | None] = set()
        keys: set[str | None] = set()
        for history in loaded.values():
            successors.update(record.target for record in history.ranked(("superseded", "")))
            keys.update(record.target for record in history.ranked(("key", "")))
        rows = await write.db.fetch(SQL["naming"], write.project.id, list(asked | keys))
        related = [*successors, *(row["memory_id"] for row in rows)]
        asked = {id for id in related if id and id not in found}
    return found


def _plan(write: Write, history: History, local: Local | None) -> _Plan | None:
    """None if its records cannot be applied, or not until more of them have arrived."""
    words, key = history.winner(WORDS), history.value("key")
    if not words:
        return None
    kind = words.value["kind"]
    if local and (local.memory.kind != kind or not capture.may_be_shared(local.memory)):
        return None
    if kind == "change" and not re.fullmatch("[0-9a-f]{7,64}", key or ""):
        return None
    if (kind, key) == ("commitment", FOCUS):
        key = None

    plan = _Plan(history, words, local, local.memory if local else words.words)
    if plan.has_new_words:
        plan.after = _with_words(plan.after, words)
        plan.set(updated_at=min(words.at, write.now))
    plan.set(key=key or words.memory, superseded_by=history.value("superseded"))
    if kind == "change":
        plan.set(sha=key)
    return plan


def _with_words(memory: Memory, record: Record) -> Memory:
    said = record.words
    values = {name: value for name, value in said.fields.items() if name not in ("sha", "git_note")}
    for name in ("title", "body", "paths", "tags", "at", "updated_at", "author", "agent", "origin"):
        values[name] = getattr(said, name)
    return memory.model_copy(update=values)


def _supersede(plans: Mapping[str, _Plan]) -> None:
    """Work out which memories are retired. A successor may never come: purged, or never shared."""
    _break_circles(plans)
    for plan in plans.values():
        before, successor = plan.before, plan.after.superseded_by
        retired: str | None = None
        valid_to = None
        if before and before.superseded_by == successor:
            valid_to = before.valid_to
            if before.retired != "forgotten":  # a later fact may have ended it, or it was archived here
                retired = before.retired
        if successor and (record := plan.history.winner(("superseded", ""))):
            retired = "superseded"
            heir = plans.get(successor)
            if heir and not heir.before:  # it came after word of it did, so the end was only a guess
                valid_to = None
            if not valid_to:
                valid_to = heir.after.at if heir and heir.after.at > plan.after.at else record.at
        if plan.history.value("forgotten"):
            retired = "forgotten"
        plan.set(retired=retired, valid_to=valid_to)


def _break_circles(plans: Mapping[str, _Plan]) -> None:
    """If one person replaced A by B and another B by A, the newer memory stays."""
    visited = set()
    for start in plans:
        path: list[str] = []
        id: str | None = start
        while id and id in plans and id not in visited:
            visited.add(id)
            path.append(id)
            id = None if plans[id].stays_here else plans[id].after.superseded_by
        if id in path:
            newest = max(path[path.index(id) :], key=lambda member: (plans[member].after.at, member))
            plans[newest].set(superseded_by=None)


async def _give_keys(write: Write, plans: Mapping[str, _Plan]) -> tuple[list[tuple[str, str]], list[Step]]:
    """Of memories that were written under one key in different clones, the newest has it.

    Gives the pairs of a winner and a loser, and the steps that first free the keys that change hands.
    """
    keys = [plan.after.key for plan in plans.values()]
    others = await read.find(write.db, write.project.id, Filter(keys=keys))
    holders = {_place(memory): memory for memory in others if memory.id not in plans}
    clashes, making_way = [], []
    for plan in sorted(plans.values(), key=lambda plan: _precedence(plan.after), reverse=True):
        holder = holders.get(_place(plan.after))
        if holder and _is_imported_commit(holder) and holder.id not in plans and not holder.superseded_by:
            # The commit was imported here under another id, as happens when its author has rebased it.
            ending = {"retired": "superseded", "superseded_by": plan.after.id, "valid_to": write.now}
            ended = merge.amended(holder, ending | {"key": holder.id}, write.now)
            making_way.append(Step(holder, ended, "superseded"))
        elif holder:
            plan.set(key=plan.after.id)
            if _is_imported_commit(plan.after) and not plan.after.retired:
                plan.set(retired="superseded", superseded_by=holder.id, valid_to=plan.after.at)
            else:
                clashes.append((holder.id, plan.after.id))
        holders[_place(plan.after)] = plan.after

    for plan in plans.values():
        before = plan.before
        if before and _place(before) != _place(plan.after) and _place(before) in holders:
            making_way.append(Step(before, before.model_copy(update={"key": before.id}), "key returned"))
    return clashes, making_way


def _place(memory: Memory) -> Place:
    return memory.kind, memory.key, memory.superseded_by


def _precedence(memory: Memory) -> tuple[Any, ...]:
    return memory.origin != "import", memory.retired != "forgotten", memory.at, memory.id


def _is_imported_commit(memory: Memory) -> bool:
    return (memory.kind, memory.origin) == ("change", "import")


def _steps(plan: _Plan, new: Collection[bytes]) -> list[Step]:
    """Every wording that arrives is kept: as the memory, or as one of its revisions."""
    before, after, steps = plan.before, plan.after, []
    if before and merge.wording(before) != merge.wording(after):
        after = after.model_copy(update={"revision": before.revision + 1})
    if before != after:
        arrived = [record for part in plan.history.parts.values() for record in part.values()]
        names = sorted({record.by for record in arrived if record.id in new})
        steps.append(Step(before, after, "received", f"from {', '.join(names[:5])}" if names else None))

    kept = [merge.wording(memory) for memory in (before, after) if memory]
    for record in plan.history.ranked(WORDS)[:-1]:
        if (before and record.id not in new) or record.value["kind"] != after.kind:
            continue
        earlier = _with_words(after, record)
        if merge.wording(earlier) not in kept:
            after = after.model_copy(update={"revision": after.revision + 1})
            steps.append(Step(earlier, after, "received", f"revision {earlier.revision}, from {record.by}"))
    return steps


def _anchors(plan: _Plan) -> Iterable[AnchorRow]:
    id = plan.after.id
    if plan.has_new_words:
        for anchor in plan.words.draft.anchors:
            yield id, anchor.type, anchor.value, anchor.detail
    if plan.after.kind == "change":
        for type, sha in plan.history.parts:
            if type == "commit":
                yield id, "commit", sha, None
        for record in plan.history.ranked(("key", "")):
            if record.value and record.value != plan.after.sha:
                yield id, "commit", record.value, "former key"


async def _link(write: Write, plans: Mapping[str, _Plan]) -> set[str]:
    """Add and remove links, also those that have waited for their target. Gives their sources."""
    db, project_id = write.db, write.project.id
    created = [id for id, plan in plans.items() if not plan.before]
    waiting = {row["memory_id"] for row in await db.fetch(SQL["linking_to"], project_id, created)}
    histories = {id: plan.history for id, plan in plans.items()}
    histories |= await ledger.histories(db, project_id, waiting - plans.keys())

    wanted: dict[bool, list[tuple[str, ...]]] = defaultdict(list)
    for id, history in histories.items():
        for type, item in history.parts:
            if type == "link":
                wanted[bool(history.value(type, item))].append((id, *item.split()))
    sources = set()
    for is_linked, rows in wanted.items():
        query, action = (SQL["link"], "linked") if is_linked else (SQL["unlink"], "unlinked")
        for source, link_type, target in await db.fetch(query, project_id, *zip(*rows, strict=True)):
            write.log(action, source, f"{link_type} {target}")
            sources.add(source)
    return sources
