"""Storing conversations, reading cited ranges, and answering hooks."""

from typing import Annotated

from fastapi import Path, Query, Request
from pydantic import Field

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.briefing import injections
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.features.conversations import read
from cortex_memory.daemon.features.conversations.append import append
from cortex_memory.protocol.conversations import (
    SESSION_ID,
    Appended,
    Conversation,
    Injections,
    Messages,
    MessagesIn,
    SessionListing,
    Sessions,
)
from cortex_memory.protocol.hooks import HookIn, HookOut
from cortex_memory.protocol.memories import PERSONAL

router = project_router("conversations")
SessionId = Annotated[str, Path(pattern=SESSION_ID)]
Number = Annotated[int, Field(ge=1, lt=10**9)]


@router.post("/sessions/{id}/messages")
async def append_messages(writer: Writing, id: SessionId, batch: MessagesIn) -> Appended:
    """Add messages to a conversation; the first one creates it. Safe to repeat."""
    async with writer.begin() as write:
        return await append(write, id, batch)


@router.get("/sessions")
async def list_sessions(reader: Reading, ask: Annotated[SessionListing, Query()]) -> Sessions:
    """Conversations, the last active first."""
    return await read.sessions(reader.db, reader.project.id, ask.agent, ask.before, ask.limit)


@router.get("/sessions/{id}")
async def get_session(reader: Reading, id: SessionId, budget: Number = 2000) -> Conversation:
    """A conversation's cited outline, in `budget` tokens, and what was recorded in it."""
    return await read.conversation(reader.db, reader.project.id, id, budget)


@router.get("/sessions/{id}/messages")
async def get_messages(
    reader: Reading, id: SessionId, first: Number = 1, last: Number | None = None
) -> Messages:
    """The exact messages from `first` to `last`, a page at a time."""
    return await read.messages(reader.db, reader.project.id, id, first, last)


@router.get("/sessions/{id}/injections")
async def get_injections(reader: Reading, id: SessionId) -> Injections:
    """What hooks put before the agent in this conversation, and what it cost."""
    return await read.injections(reader.db, reader.project.id, id, reader.caller.may_read(PERSONAL))


@router.post("/hooks", include_in_schema=False)
async def answer_hook(request: Request, reader: Reading, writer: Writing, hook: HookIn) -> HookOut:
    project = reader.project
    if injections.changes_memories(hook) or not project.id:  # the first write creates a project
        async with writer.begin() as write:
            await injections.keep(write, hook)
        project = write.project
    ask = Ask(reader.services, project, injections.question(hook), reader.caller.may_read(PERSONAL))
    return await injections.answer(ask, hook, request.is_disconnected)
