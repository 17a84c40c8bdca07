"""Storing conversations and reading cited ranges."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import Field

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.conversations import read
from cortex_memory.daemon.conversations.append import append
from cortex_memory.protocol.conversations import (
    SESSION_ID,
    Appended,
    Conversation,
    Injections,
    Messages,
    MessagesIn,
    Sessions,
)
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.wire import Name, Request

router = project_router("conversations")
SessionId = Annotated[str, Path(pattern=SESSION_ID)]
Number = Annotated[int, Field(ge=1, lt=10**9)]


class SessionListing(Request):
    agent: Name | None = None
    before: Name = Field(default="", description="The `next` of the page before.")
    limit: int = Field(default=20, ge=1, le=500)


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
