"""How the daemon and this project's index stand. Each look asks the database, the model and Redis anew."""

import asyncio

from fastapi import APIRouter
from fastapi.responses import RedirectResponse, Response

from cortex_memory.daemon.features import health, measuring
from cortex_memory.daemon.ui.pages import Visiting

router = APIRouter()
PATIENCE_SECONDS = 3  # for a model or Redis. The page looks again as soon as it has an answer
QUICK_SECONDS = 1  # a small project is measured before the page loads


@router.get("/health")
async def health_page(visit: Visiting) -> Response:
    services, project = visit.reader.services, visit.reader.project
    if "measure" in visit.asked:
        await asyncio.wait([measuring.start(services, project)], timeout=QUICK_SECONDS)
        return RedirectResponse(f"/ui/{project.name}/health", 303)

    checks = await health.run(services, PATIENCE_SECONDS)
    if visit.reader.caller.scope:  # only the owner may read of addresses, folders and other projects' jobs
        checks = [
            check.model_copy(update={"found": "", "fix": None if check.ok else "Tell the daemon's owner."})
            for check in checks
            if check.name in ("database", "model", "redis") and not check.found.startswith("off")
        ]
    task = measuring.last(services, project)
    return visit.page(
        "health",
        "Health",
        status=await health.status(services, project),
        checks=checks,
        settings=services.settings,
        is_measuring=task and not task.done(),
        measured=task.result() if task and task.done() else None,
    )
