"""The inbox: all that waits for a person."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.curation import list_conflicts
from cortex_memory.daemon.api.routes.facts import list_merges
from cortex_memory.daemon.api.routes.memories import list_items
from cortex_memory.daemon.ui.pages import Visiting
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
