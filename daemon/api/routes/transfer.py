"""A project as JSON Lines."""

from fastapi import Request

from cortex_memory.daemon.api.access import Writing, project_router
from cortex_memory.daemon.memory.importing import import_lines
from cortex_memory.protocol.memories import Imported

router = project_router("transfer")
_LINES = {"content": {"application/x-ndjson": {"schema": {"type": "string"}}}}


@router.post("/import", openapi_extra={"requestBody": _LINES})
async def import_jsonl(writer: Writing, request: Request) -> Imported:
    """Each line is the body of a write, with its `kind`, or a record from an export."""
    return await import_lines(writer.services, writer.project_name, writer.caller.name, await request.body())
