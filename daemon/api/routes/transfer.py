"""A project as JSON Lines."""

from collections.abc import Iterator
from typing import IO

from fastapi import Request
from fastapi.responses import StreamingResponse

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.transfer.exporting import snapshot
from cortex_memory.daemon.transfer.importing import import_lines
from cortex_memory.protocol.limits import KB
from cortex_memory.protocol.memories import PERSONAL, Imported

router = project_router("transfer")
_MEDIA = "application/x-ndjson"
_LINES = {"content": {_MEDIA: {"schema": {"type": "string"}}}}


@router.post("/import", openapi_extra={"requestBody": _LINES})
async def import_jsonl(writer: Writing, request: Request) -> Imported:
    """Each line is the body of a write, with its `kind`, or a record from an export."""
    return await import_lines(writer.services, writer.project_name, writer.caller.name, await request.body())


@router.get("/export", response_class=StreamingResponse, responses={200: _LINES})
async def export_jsonl(reader: Reading) -> StreamingResponse:
    """The project at one instant, as lines that `/import` takes back."""
    file = await snapshot(reader.services.pool, reader.project.id, reader.caller.may_read(PERSONAL))
    length = {"Content-Length": str(file.tell())}
    return StreamingResponse(_chunks(file), headers=length, media_type=_MEDIA)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(256 * KB):
            yield chunk
