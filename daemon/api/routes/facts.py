"""Entities, their merges and timelines, and answers."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.features.facts import answering, entities
from cortex_memory.daemon.store import projects
from cortex_memory.protocol.drafts import Term
from cortex_memory.protocol.facts import Answer, AskIn, Entities, MergeIn, Merges, Timeline
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.wire import Request

router = project_router("facts")


class Page(Request):
    limit: int = Field(default=200, ge=1, le=5000)


class TimelineOf(Page):
    entity: Term


@router.get("/entities")
async def list_entities(reader: Reading, page: Annotated[Page, Query()]) -> Entities:
    """The subjects and objects of facts, those with most first."""
    return await entities.listing(reader.db, reader.project.id, page.limit)


@router.get("/timeline")
async def get_timeline(reader: Reading, ask: Annotated[TimelineOf, Query()]) -> Timeline:
    """What has held of an entity, under any of its names."""
    return await entities.timeline(reader.db, reader.project.id, ask.entity, ask.limit)


@router.get("/merges")
async def list_merges(reader: Reading) -> Merges:
    """Names that may be one entity, then the pairs that were merged or dismissed."""
    return await entities.merges(reader.db, reader.project.id)


@router.post("/merges")
async def decide_merge(writer: Writing, ask: MergeIn) -> Merges:
    """Accept, dismiss or undo a merge, proposed or not. Replies as the GET does."""
    async with writer.begin() as write:
        await entities.decide(write, ask)
    return await entities.merges(writer.services.pool, write.project.id)


@router.post("/ask")
async def ask_question(reader: Reading, ask: AskIn) -> Answer:
    """An answer from current facts and the best passages, with citations."""
    personal = await projects.find(reader.db, PERSONAL) if reader.caller.may_read(PERSONAL) else None
    return await answering.answer(reader.services, reader.project, personal, ask)
