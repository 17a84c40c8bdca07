"""The views for looking after the memory: the inbox, and what agents saw."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes import conversations
from cortex_memory.daemon.api.routes.curation import list_conflicts
from cortex_memory.daemon.api.routes.facts import list_merges
from cortex_memory.daemon.api.routes.memories import list_items
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.conversations import SessionListing
from cortex_memory.protocol.search import Listing

router = APIRouter()
INBOX = 30  # of each sort; others move up as these are settled


@router.get("/inbox")
async def inbox(visit: Visiting) -> HTMLResponse:
    merges = (await list_merges(visit.reader)).merges
    return visit.page(
        "inbox",
        "Inbox",
        conflicts=await list_conflicts(visit.reader, None, INBOX),
        merges=[merge for merge in merges if merge.status == "proposed"][:INBOX],
        proposals=(await list_items(visit.reader, Listing(status="proposed", limit=INBOX))).memories,
    )


@router.get("/conversations")
async def conversation_list(visit: Visiting) -> HTMLResponse:
    ask = visit.request(SessionListing, "before", limit=40)
    return visit.page(
        "conversations", "Conversations", page=await conversations.list_sessions(visit.reader, ask)
    )


@router.get("/conversations/{id}")
async def conversation(
    visit: Visiting,
    id: conversations.SessionId,
    first: conversations.Number | None = None,
    last: conversations.Number | None = None,
) -> HTMLResponse:
    found = await conversations.get_session(visit.reader, id, 2000)
    return visit.page(
        "conversation",
        found.title or f"Conversation {id}",
        "conversations",
        conversation=found,
        seen=await conversations.get_injections(visit.reader, id),
        cited=await conversations.get_messages(visit.reader, id, first, last) if first else None,
    )
