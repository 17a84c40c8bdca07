"""The map of the code, and a file's briefing."""

from itertools import groupby

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.following import coverage
from cortex_memory.daemon.api.routes.search import context
from cortex_memory.daemon.ui import charts
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.search import ContextIn
from cortex_memory.protocol.trails import CoverageIn

router = APIRouter()
PAGE_BUDGET = 20_000  # tokens: a page has room for what an agent would have to ask for


@router.get("/map")
async def code_map(visit: Visiting) -> HTMLResponse:
    ask = visit.request(CoverageIn, "under", limit=180)
    found = await coverage(visit.reader, ask)
    blind = sorted(
        (file for file in found.files if file.reasons < file.changes), key=lambda f: f.reasons - f.changes
    )
    tiles = charts.treemap(found.files, ask.under.strip("/"))
    return visit.page("map", "Map of the code", coverage=found, tiles=tiles, blind=blind[:10])


@router.get("/files")
async def file_briefing(visit: Visiting) -> HTMLResponse:
    request = visit.request(ContextIn, paths=visit.several("path"), budget=PAGE_BUDGET)
    briefing = await context(visit.reader, request)
    sections = [(title, list(entries)) for title, entries in groupby(briefing.items, lambda e: e.section)]
    return visit.page("files", visit.asked.get("path", "The project"), "map", sections=sections)
