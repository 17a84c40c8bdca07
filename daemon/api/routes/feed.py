"""How a project stands, and what has changed in it."""

import time
from typing import Annotated

from fastapi import Query

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.features import health
from cortex_memory.daemon.store import events
from cortex_memory.protocol.events import Events
from cortex_memory.protocol.health import Clock
from cortex_memory.protocol.memories import Status
from cortex_memory.protocol.teams import Audit, AuditIn
from cortex_memory.protocol.wire import Count

router = project_router("feed")


@router.get("/status")
async def status(reader: Reading) -> Status:
    return await health.status(reader.services, reader.project)


@router.get("/events")
async def changes_after(
    reader: Reading, after: Count = 0, limit: Annotated[int, Query(ge=1, le=10_000)] = events.PAGE
) -> Events:
    """ChangeEvents whose `seq` is above `after`, in order."""
    return await events.after(reader.db, reader.project, after, limit)


@router.get("/audit")
async def audit_log(reader: Reading, ask: Annotated[AuditIn, Query()]) -> Audit:
    """Every write to the project, newest first."""
    return await events.audit(reader.db, reader.project, ask)


@router.post("/clock")
async def read_clock(writer: Writing) -> Clock:
    """For working out the `written_at` of a write that has waited. It changes nothing."""
    return Clock(now=time.time())
