"""Writing memories and reading them back."""

from typing import Annotated

from fastapi import Body, Query

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.features.recording import record
from cortex_memory.daemon.store import read
from cortex_memory.protocol.drafts import AnyDraft, ChangeIn
from cortex_memory.protocol.items import Item, Items
from cortex_memory.protocol.memories import Memories, Memory, Revisions
from cortex_memory.protocol.search import Listing

router = project_router("memories")


@router.post("/changes")
async def register_change(writer: Writing, change: ChangeIn) -> Memory:
    """Record a commit's reasoning. A second post for the same sha revises it."""
    return await write_memory(writer, change)


@router.post("/memories")
async def write_memory(writer: Writing, draft: Annotated[AnyDraft, Body(discriminator="kind")]) -> Memory:
    """Record a memory. The same key revises; `supersedes` retires.

    The reply's `may_replace` names the live notes that are nearest to a new decision or piece of knowledge.
    """
    return await record(writer.services, writer.project_name, writer.caller.name, draft)


@router.get("/memories")
async def list_memories(reader: Reading, ask: Annotated[Listing, Query()]) -> Memories:
    """Newest first, without diffs."""
    return await read.page(reader.db, reader.project.id, ask)


@router.get("/memories/{id}")
async def get_memory(reader: Reading, id: str) -> Memory:
    """The whole memory. `id` may also be a key, or seven or more digits of a sha."""
    return await read.get(reader.db, reader.project.id, id)


@router.get("/memories/{id}/revisions")
async def get_revisions(reader: Reading, id: str) -> Revisions:
    """Earlier wordings, newest first."""
    memory = await read.get(reader.db, reader.project.id, id)
    return Revisions(revisions=await read.revisions(reader.db, reader.project.id, memory.id))


@router.get("/items")
async def list_items(reader: Reading, ask: Annotated[Listing, Query()]) -> Items:
    """As `GET /memories`, with the marks that say whether each still holds."""
    page = await read.page(reader.db, reader.project.id, ask)
    return Items(memories=await read.items(reader.db, reader.project.id, page.memories), next=page.next)


@router.get("/items/{id}")
async def get_item(reader: Reading, id: str) -> Item:
    """As `GET /memories/{id}`, with the marks that say whether it still holds."""
    [item] = await read.items(
        reader.db, reader.project.id, [await read.get(reader.db, reader.project.id, id)]
    )
    return item
