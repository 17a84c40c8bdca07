"""Correcting and linking memories. Wherever an id is asked for, a key or a sha will do."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.features.purging import purge
from cortex_memory.daemon.features.upkeep import correct, links, reflect
from cortex_memory.daemon.store import projects, read, uses
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.curation import (
    Activation,
    Conflicts,
    DismissIn,
    EditIn,
    Link,
    LinkIn,
    Neighbourhood,
    PinIn,
    Purged,
    PurgeIn,
    ReasonIn,
    ReflectIn,
    Reflection,
    SupersedeAllIn,
    Superseded,
    SupersedeIn,
    UseIn,
)
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.wire import masked_fields

router = project_router("curation")
Limit = Annotated[int, Query(ge=1, le=500)]


async def _held(write: Write, ref: str) -> Memory:
    return await read.get(write.db, write.project.id, ref)


@router.post("/memories/{id}/edit")
async def edit_memory(writer: Writing, id: str, change: EditIn) -> Memory:
    """Correct the words. Answers 409 if `revision` is no longer the latest."""
    async with writer.begin() as write:
        edited = await correct.edit(write, await _held(write, id), change)
    return edited.model_copy(update={"masked": masked_fields(vars(change)) or None})


@router.post("/memories/{id}/pin")
async def pin_memory(writer: Writing, id: str, ask: PinIn | None = None) -> Memory:
    """A pinned memory is in every briefing, and never fades."""
    pinned = not ask or ask.pinned
    async with writer.begin() as write:
        return await write.amend(await _held(write, id), "pinned" if pinned else "unpinned", pinned=pinned)


@router.post("/memories/{id}/forget")
async def forget_memory(writer: Writing, id: str, ask: ReasonIn | None = None) -> Memory:
    """Hide a memory from every search and briefing, or dismiss a proposal."""
    async with writer.begin() as write:
        return await correct.forget(write, await _held(write, id), ask.reason if ask else None)


@router.post("/memories/{id}/restore")
async def restore_memory(writer: Writing, id: str, ask: ReasonIn | None = None) -> Memory:
    """Undo forgetting, archiving or superseding, or accept a proposal."""
    async with writer.begin() as write:
        return await correct.restore(write, await _held(write, id), ask.reason if ask else None)


@router.post("/memories/{id}/supersede")
async def supersede_memory(writer: Writing, id: str, ask: SupersedeIn) -> Memory:
    """Retire a memory in favour of a stored one. This also resolves a conflict between them."""
    async with writer.begin() as write:
        old, by = await _held(write, id), await _held(write, ask.by)
        return (await correct.supersede(write, [old], by, ask.reason)).old[0]


@router.post("/supersede")
async def supersede_memories(writer: Writing, ask: SupersedeAllIn) -> Superseded:
    """Retire several memories in favour of one, or bring them back. All of them change, or none."""
    async with writer.begin() as write:
        named = [await _held(write, ref) for ref in ask.old]
        old = list({memory.id: memory for memory in named}.values())
        change = correct.unsupersede if ask.undo else correct.supersede
        return await change(write, old, await _held(write, ask.by), ask.reason)


@router.post("/memories/{id}/use")
async def use_memory(writer: Writing, id: str, ask: UseIn | None = None) -> Activation:
    """Say that a memory was opened, or that it helped. Being shown in a list or a briefing is not use."""
    db, helpful = writer.services.pool, bool(ask and ask.helpful)
    project_id = (await projects.find(db, writer.project_name)).id
    id = (await read.get(db, project_id, id)).id
    level = await uses.record(db, project_id, id, writer.caller.name, helpful, datetime.now(UTC))
    return Activation(id=id, activation=level)


@router.post("/purge")
async def purge_memories(writer: Writing, ask: PurgeIn) -> Purged:
    """Remove memories, or some text, from everything that Cortex stores. There is no undo."""
    act = purge.dry_run if ask.dry_run else purge.purge
    return await act(writer.services, writer.project_name, writer.caller.name, ask)


@router.post("/links")
async def relate(writer: Writing, ask: LinkIn) -> Link:
    """Add a link, which reads `source type target`, or remove it."""
    async with writer.begin() as write:
        source, target = await _held(write, ask.source), await _held(write, ask.target)
        if ask.remove:
            await links.unrelate(write, source, ask.type, target)
        else:
            await links.relate(write, source, ask.type, [target.id])
    return Link(source=source.id, target=target.id, type=ask.type)


@router.get("/memories/{id}/links")
async def neighbourhood(
    reader: Reading, id: str, depth: Annotated[int, Query(ge=1, le=3)] = 1, limit: Limit = 50
) -> Neighbourhood:
    """The memories within `depth` links or replacements of one, and the links among them."""
    memory = await read.get(reader.db, reader.project.id, id)
    return await links.neighbourhood(reader.db, reader.project.id, memory, depth, limit)


@router.get("/conflicts")
async def list_conflicts(reader: Reading, about: str | None = None, limit: Limit = 50) -> Conflicts:
    """Pairs of live memories that seem to disagree, newest first: all, or those `about` one memory."""
    among = [(await read.get(reader.db, reader.project.id, about)).id] if about else None
    return await links.conflicts(reader.db, reader.project.id, limit, among)


@router.post("/conflicts/dismiss")
async def dismiss_conflict(writer: Writing, ask: DismissIn) -> Link:
    """Say that both hold. The pair is not raised again."""
    async with writer.begin() as write:
        older, newer = await _held(write, ask.older), await _held(write, ask.newer)
        await links.dismiss(write, older, newer)
    return Link(source=newer.id, target=older.id, type="relates")


@router.post("/reflect")
async def reflect_now(writer: Writing, ask: ReflectIn | None = None) -> Reflection:
    """Tidy up. `GET /memories?status=proposed` lists the patterns that wait to be accepted."""
    project = await projects.find(writer.services.pool, writer.project_name)
    return await reflect.reflect(writer.services, project, writer.caller.name, ask or ReflectIn())
