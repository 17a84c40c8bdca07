"""What Cortex did, and what it cost: `cortex stats` as pictures, with what lies behind each number."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.guard import stats
from cortex_memory.daemon.features.guard import worth
from cortex_memory.daemon.ui.pages import Visiting

router = APIRouter()
FINDINGS = 20
UNOPENED = 15


@router.get("/stats")
async def stats_page(
    visit: Visiting,
    days: Annotated[int | None, Query(ge=1, le=36_500)] = None,
    first: Annotated[int, Query(ge=0)] = 0,
) -> HTMLResponse:
    db, project_id = visit.reader.db, visit.reader.project.id
    since = datetime.now(UTC) - timedelta(days) if days else None
    unopened, all_unopened = await worth.unopened(db, project_id, since, UNOPENED)
    return visit.page(
        "stats",
        "What Cortex did",
        days=days,
        stats=await stats(visit.reader, since),
        findings=await worth.told(db, project_id, since, first, FINDINGS),
        next=first + FINDINGS,
        unopened=unopened,
        all_unopened=all_unopened,
    )
