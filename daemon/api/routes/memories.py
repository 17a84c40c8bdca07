"""Writing memories and reading them back."""

from typing import Annotated

from fastapi import Body, Query

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.memory import read
from cortex_memory.daemon.memory.save import save
from cortex_memory.daemon.upkeep.rivals import named_in_reply
from cortex_memory.protocol.drafts import AnyDraft, ChangeIn
from cortex_memory.protocol.memories import Memories, Memory, Revisions
from cortex_memory.protocol.recall import Listing

router = project_router("memories")

_LISTING = """
($2::text[] = '{}' OR m.kind = ANY($2))
AND CASE WHEN $3::text IS NOT NULL THEN m.status = $3
    ELSE m.retired IS NULL OR $4 AND m.retired IN ('superseded', 'archived') END
AND ($5::text IS NULL OR m.fields ->> 'category' = $5)
AND ($6::text IS NULL OR m.branch = $6)
AND ($7::text IS NULL OR m.agent = $7)
AND m.at >= $8 AND m.at < $9
AND (m.at, m.id) < (coalesce((SELECT at FROM memories WHERE project_id = $1 AND id = $10), 'infinity'), $10)
ORDER BY m.at DESC, m.id DESC LIMIT $11
"""


@router.post("/changes")
async def register_change(writer: Writing, change: ChangeIn) -> Memory:
    """Record a commit's reasoning. A second post for the same sha revises it."""
    return await write_memory(writer, change)


@router.post("/memories")
async def write_memory(writer: Writing, draft: Annotated[AnyDraft, Body(discriminator="kind")]) -> Memory:
    """Record a memory. The same key revises; `supersedes` retires.

    The reply's `may_replace` names live notes that a new decision or piece of knowledge may contradict.
    """
    async with writer.begin() as write:
        memory = await save(write, draft)
    rivals = await named_in_reply(writer.services.pool, write.project.id, memory)
    return memory.model_copy(update={"may_replace": rivals}) if rivals else memory


@router.get("/memories")
async def list_memories(reader: Reading, ask: Annotated[Listing, Query()]) -> Memories:
    """Newest first, without diffs."""
    filters = (ask.kind, ask.status, ask.history, ask.category, ask.branch, ask.agent, ask.since, ask.until)
    found = await read.select(reader.db, reader.project.id, _LISTING, *filters, ask.before, ask.limit + 1)
    page = found[: ask.limit]
    return Memories(memories=page, next=page[-1].id if len(found) > ask.limit else None)


@router.get("/memories/{id}")
async def get_memory(reader: Reading, id: str) -> Memory:
    """The whole memory. `id` may also be a key, or seven or more digits of a sha."""
    return await read.get(reader.db, reader.project.id, id)


@router.get("/memories/{id}/revisions")
async def get_revisions(reader: Reading, id: str) -> Revisions:
    """Earlier wordings, newest first."""
    memory = await read.get(reader.db, reader.project.id, id)
    return Revisions(revisions=await read.revisions(reader.db, reader.project.id, memory.id))
