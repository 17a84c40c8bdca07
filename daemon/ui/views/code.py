"""The map of the code, and a file's briefing."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.coverage import coverage
from cortex_memory.daemon.briefing.presets import for_context
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.memory import read
from cortex_memory.daemon.ui import charts
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.coverage import CoverageIn
from cortex_memory.protocol.recall import ContextIn

router = APIRouter()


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
    reader, request = visit.reader, visit.request(ContextIn, paths=visit.several("path"))
    ask = Ask(reader.services, reader.project, request)
    sections = [section for source in for_context(request) for section in await source(ask) if section.items]
    ids = [item.id for section in sections for item in section.items if item.id]
    memories = {memory.id: memory for memory in await read.by_ids(reader.db, reader.project.id, ids)}
    return visit.page(
        "files", visit.asked.get("path", "The project"), "map", sections=sections, memories=memories
    )
