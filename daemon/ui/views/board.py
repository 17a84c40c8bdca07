"""Features and commitments, by where they stand."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.memories import list_items
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.memories import FINISHED, Memory, usual_spelling
from cortex_memory.protocol.search import Listing

router = APIRouter()


@router.get("/board")
async def board(visit: Visiting) -> HTMLResponse:
    page = await list_items(
        visit.reader, visit.request(Listing, "before", kind=["feature", "commitment"], limit=200)
    )
    columns: dict[str, list[Memory]] = {"To do": [], "In progress": [], "Blocked": [], "Done": []}
    named = {"planned": "To do", "open": "To do", "blocked": "Blocked"} | dict.fromkeys(FINISHED, "Done")
    for memory in page.memories:
        columns[named.get(usual_spelling(memory.progress or ""), "In progress")].append(memory)
    return visit.page("board", "Board", columns=columns, next=page.next)
