"""Conversations: what was said, and what hooks put before the agent and its subagents."""

from collections import defaultdict

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes import conversations
from cortex_memory.daemon.features.conversations.read import subagents
from cortex_memory.daemon.store import read
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.daemon.ui.texts import session_title
from cortex_memory.protocol.conversations import Injection, SessionListing

router = APIRouter()
PAGE = 40
OUTLINE_TOKENS = 2000


@router.get("/conversations")
async def conversation_list(visit: Visiting) -> HTMLResponse:
    page = await conversations.list_sessions(
        visit.reader, visit.request(SessionListing, "before", limit=PAGE)
    )
    return visit.page("conversations", "Conversations", page=page)


@router.get("/conversations/{id}")
async def conversation(
    visit: Visiting,
    id: conversations.SessionId,
    first: conversations.Number | None = None,
    last: conversations.Number | None = None,
) -> HTMLResponse:
    reader = visit.reader
    found = await conversations.get_session(reader, id, OUTLINE_TOKENS)
    # A subagent's messages are a conversation of their own, but its hooks are filed under its parent.
    injections = (await conversations.get_injections(reader, found.parent or id)).injections
    by_subagent: dict[str, list[Injection]] = defaultdict(list)
    for given in injections:
        if not found.parent or id == f"{found.parent}.{given.subagent}":
            by_subagent[given.subagent].append(given)
    shown = await read.by_ids(
        reader.db, reader.project.id, [id for given in injections for id in given.shown]
    )
    return visit.page(
        "conversation",
        session_title(found),
        "conversations",
        conversation=found,
        by_subagent=by_subagent,
        shown={memory.id: memory for memory in shown},
        subagents=await subagents(reader.db, reader.project.id, id),
        cited=await conversations.get_messages(reader, id, first, last) if first else None,
    )
