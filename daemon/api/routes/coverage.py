"""Where reasons are missing."""

from typing import Annotated

from fastapi import Query

from cortex_memory.daemon.api.access import Reading, project_router
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.coverage import Coverage, CoverageIn, FileCoverage

SQL = load_queries(__name__)
NEWEST = 3000
router = project_router("memories")


@router.get("/coverage")
async def coverage(reader: Reading, ask: Annotated[CoverageIn, Query()]) -> Coverage:
    """For each file, how often it was in the newest 3,000 changes, and how many reasons are recorded."""
    rows = await reader.db.fetch(SQL["coverage"], reader.project.id, NEWEST, ask.under.strip("/"), ask.limit)
    return Coverage(changes=rows[0]["total"] if rows else 0, files=[FileCoverage(**row) for row in rows])
