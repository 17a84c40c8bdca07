"""Who wrote what, and when."""

from typing import Annotated

from fastapi import Query

from cortex_memory.daemon.api.access import Reading, project_router
from cortex_memory.protocol.teams import Audit, AuditEntry, AuditIn

router = project_router("access")

_ENTRIES = """
SELECT seq, at, actor, action, memory_id, note,
    (SELECT left(title, 200) FROM memories WHERE project_id = $1 AND id = e.memory_id) AS title
FROM events e WHERE project_id = $1 AND seq < $2
    AND ($3::text IS NULL OR actor IN ($3, 'token:' || $3)) AND ($4::text IS NULL OR memory_id = $4)
ORDER BY seq DESC LIMIT $5
"""


@router.get("/audit")
async def audit_log(reader: Reading, ask: Annotated[AuditIn, Query()]) -> Audit:
    """Every write to the project, newest first."""
    before = reader.project.seq + 1 if ask.before is None else ask.before
    rows = await reader.db.fetch(_ENTRIES, reader.project.id, before, ask.actor, ask.memory, ask.limit + 1)
    entries = [AuditEntry(**row) for row in rows[: ask.limit]]
    return Audit(entries=entries, next=entries[-1].seq if len(rows) > ask.limit else None)
