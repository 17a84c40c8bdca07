"""Changing a stored memory on purpose. All of it can be undone."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from cortex_memory.daemon.store import merge, read, succession, validity
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol import limits
from cortex_memory.protocol.curation import EditIn, Superseded, editable
from cortex_memory.protocol.drafts import DRAFTS, split_places
from cortex_memory.protocol.errors import Conflict, Invalid
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.wire import explain


async def edit(write: Write, memory: Memory, change: EditIn) -> Memory:
    # No agent is given these, so a correction would seem to work and reach nobody.
    if memory.retired == "forgotten":
        raise Conflict(f"{memory.id} is forgotten, so nothing was saved. Restore it first.")
    if memory.retired == "superseded":
        successor = memory.superseded_by or "the fact that holds now"
        raise Conflict(f"{memory.id} is superseded, so nothing was saved. Edit {successor} instead.")
    if change.revision != memory.revision:
        raise Conflict(
            f"{memory.id} is at revision {memory.revision}, not {change.revision}: it was changed after "
            "you read it, so nothing was saved. Read it again, and repeat your edit."
        )
    values = change.model_dump(exclude_unset=True, exclude={"revision", "fields", "anchors"})
    if change.paths and memory.kind != "change":
        values["paths"], anchors = split_places(change.paths, change.anchors)
        if anchors:  # the page sends the same paths again, and knows nothing of their lines
            await write.forget_places([memory.id])
            await write.anchor((memory.id, each.type, each.value, each.detail) for each in anchors)
    values |= _own_fields(memory, change.fields, values)
    edited = memory.model_copy(update=values)
    merge.require_room(edited, memory)
    if edited != memory and memory.origin in ("import", "hook"):
        values["origin"] = "user"  # which the next import leaves alone
    return await write.amend(memory, "edited", **values)


def _own_fields(memory: Memory, fields: dict[str, Any], words: dict[str, Any]) -> dict[str, Any]:
    """The kind's own fields, checked and spelt as a write would have them."""
    current = editable(memory)
    for name in fields.keys() - current.keys():
        known = ", ".join(current) or "none"
        raise Invalid(f"A {memory.kind} has no field {limits.clip(name, 40)!r} to edit. It has: {known}.")
    if not fields:
        return {}
    title = words.get("title", memory.title)
    is_stated = memory.kind == "fact" and title.endswith(f"{memory.predicate} {memory.object}")
    frame = {"kind": memory.kind, "title": "" if is_stated else title}
    if memory.kind == "change":
        frame = {"kind": "change", "what": title, "repository": "", "request_id": memory.id}
    try:
        draft = DRAFTS.validate_python(frame | current | fields)
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None
    values = {name: getattr(draft, name) for name in fields if name != "status"}
    if "status" in fields:
        values["progress"] = draft.values().get("progress", memory.progress)
    return values | ({"title": draft.values()["title"]} if is_stated else {})


async def forget(write: Write, memory: Memory, reason: str | None) -> Memory:
    if memory.retired == "proposed":
        write.log("dismissed", memory.id)  # so that an undo makes a proposal of it again
    return await write.amend(memory, "forgotten", reason, retired="forgotten")


async def restore(write: Write, memory: Memory, reason: str | None) -> Memory:
    """Undo the last retirement, or accept a proposal."""
    if memory.retired == "forgotten" and memory.superseded_by:
        return await write.amend(memory, "restored", reason, retired="superseded")
    if memory.retired == "superseded" and (
        later := await validity.ended_by(write.db, write.project.id, memory)
    ):
        raise Conflict(
            f"{memory.id} was ended by the later fact {later.id}. If that was never true, forget it. "
            "If this one holds again, record it anew."
        )
    if not memory.superseded_by:
        action = "accepted" if memory.retired == "proposed" else "restored"
        return await write.amend(memory, action, reason, retired=None)
    holders = Filter(kinds=[memory.kind], keys=[memory.key], replaced=False)
    for holder in await read.find(write.db, write.project.id, holders):
        if holder.id != memory.superseded_by or memory.kind == "change":
            raise Conflict(f"{holder.id} has taken over the key of {memory.id}. Edit that one instead.")
        await write.amend(holder, "key returned", f"to {memory.id}", key=holder.id)
    await succession.give_back(write, memory)
    return await write.amend(memory, "restored", reason, retired=None, superseded_by=None, valid_to=None)


async def supersede(write: Write, old: Sequence[Memory], by: Memory, reason: str | None) -> Superseded:
    retired = []
    for memory in old:
        if memory.superseded_by != by.id:
            _require_replaceable(memory, by)
            end = by.at if by.at > memory.at else write.now
            state = "forgotten" if memory.retired == "forgotten" else "superseded"  # its words stay hidden
            memory = await write.amend(
                memory, "superseded", reason, retired=state, superseded_by=by.id, valid_to=end
            )
            by = await succession.inherit(write, memory, by)
        retired.append(memory)
    return Superseded(old=retired, by=by)


def _require_replaceable(memory: Memory, by: Memory) -> None:
    if memory.superseded_by:
        raise Conflict(f"{memory.id} was already replaced by {memory.superseded_by}. Supersede that one.")
    if by.id == memory.id:
        raise Invalid("A memory cannot replace itself. Name the one that holds now.")
    if by.retired:
        raise Conflict(f"{by.id} is {by.retired}, so it can replace nothing. Restore it, or name a live one.")
    succession.require_may_replace(memory, by)


async def unsupersede(write: Write, old: Sequence[Memory], by: Memory, reason: str | None) -> Superseded:
    restored = []
    for memory in old:
        if memory.superseded_by == by.id:
            memory = await restore(write, memory, reason)
        elif memory.superseded_by:
            raise Conflict(f"{memory.id} was replaced by {memory.superseded_by}, not by {by.id}.")
        restored.append(memory)
    return Superseded(old=restored, by=await read.get(write.db, write.project.id, by.id))
