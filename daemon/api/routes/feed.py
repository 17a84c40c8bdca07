"""How a project stands, and what has changed in it."""

from typing import Annotated

from fastapi import Query

from cortex_memory.daemon import events, jobs
from cortex_memory.daemon.api.access import Reading, project_router
from cortex_memory.daemon.recall import embedding
from cortex_memory.protocol.events import Events
from cortex_memory.protocol.memories import Status
from cortex_memory.protocol.wire import Count

router = project_router("feed")


@router.get("/status")
async def status(reader: Reading) -> Status:
    memories = await reader.db.fetchval(
        "SELECT count(*) FROM memories WHERE project_id = $1", reader.project.id
    )
    busy, failing = await jobs.backlog(reader.db, reader.project.id)
    embedder, unembedded = await embedding.backlog(reader.services, reader.project)
    return Status(
        memories=memories,
        pending=sum(kind in jobs.INDEXING for kind in busy),
        busy=busy,
        failing=failing,
        embedder=embedder,
        unembedded=unembedded,
    )


@router.get("/events")
async def changes_after(
    reader: Reading, after: Count = 0, limit: Annotated[int, Query(ge=1, le=10_000)] = events.PAGE
) -> Events:
    """ChangeEvents whose `seq` is above `after`, in order."""
    return await events.after(reader.db, reader.project, after, limit)
