"""How the daemon and this project's index stand."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.feed import status
from cortex_memory.daemon.api.routes.search import evaluate
from cortex_memory.daemon.features.health import store_bytes
from cortex_memory.daemon.ui.pages import Visiting

router = APIRouter()


@router.get("/health")
async def health(visit: Visiting) -> HTMLResponse:
    reader = visit.reader
    return visit.page(
        "health",
        "Health",
        status=await status(reader),
        settings=reader.services.settings,
        storage=None if reader.caller.scope else await store_bytes(reader.services),
        recall=await evaluate(reader) if "measure" in visit.asked else None,
    )
