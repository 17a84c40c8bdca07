"""Projects as wholes. Renaming, merging and deleting are the owner's alone."""

from collections.abc import Iterator
from typing import IO

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from cortex_memory.daemon.api.access import Calling, ProjectName, Reading, Writing, project_router
from cortex_memory.daemon.features.transfer.exporting import snapshot
from cortex_memory.daemon.features.transfer.importing import import_lines
from cortex_memory.daemon.features.transfer.merging import merge
from cortex_memory.daemon.search import pipeline
from cortex_memory.daemon.store import projects
from cortex_memory.daemon.store.write import writing
from cortex_memory.protocol.limits import KB
from cortex_memory.protocol.memories import PERSONAL, Imported
from cortex_memory.protocol.search import SearchIn
from cortex_memory.protocol.teams import Merged, MergeIn, ProjectHits, Projects, RenameIn

router = APIRouter()
_all = APIRouter(prefix="/v1", tags=["projects"])
_one = project_router("projects")


@_all.get("/projects")
async def list_projects(call: Calling) -> Projects:
    """Those that the caller may read."""
    found = await projects.summaries(call.services.pool)
    return Projects(projects=[project for project in found if call.caller.may_read(project.name)])


@_all.post("/search")
async def search_projects(call: Calling, query: SearchIn) -> ProjectHits:
    """Search each project that the caller may read. Those with nothing like an answer are left out."""
    readable = [each for each in await projects.every(call.services.pool) if call.caller.may_read(each.name)]
    return await pipeline.search_projects(call.services, readable, query)


@_one.post("/rename", status_code=204)
async def rename_project(call: Calling, project: ProjectName, ask: RenameIn) -> None:
    """Tokens follow the new name. A later write to the old name starts a new project."""
    await projects.existing(call.services.pool, project)
    async with writing(call.services, project, call.caller.name) as write:
        await projects.rename(write.db, write.project, ask.to)
        write.log("project renamed", note=f"from {project} to {ask.to}")


@_one.post("/merge")
async def merge_project(call: Calling, project: ProjectName, ask: MergeIn) -> Merged:
    """Move everything into another project, and delete this one."""
    return await merge(call.services, project, ask, call.caller.name)


@_one.delete("", status_code=204)
async def delete_project(call: Calling, project: ProjectName) -> None:
    """Delete a project with all that it holds, for good."""
    async with call.services.pool.transaction() as db:
        await projects.delete(db, project)


_MEDIA = "application/x-ndjson"
_LINES = {"content": {_MEDIA: {"schema": {"type": "string"}}}}


@_one.post("/import", openapi_extra={"requestBody": _LINES})
async def import_jsonl(writer: Writing, request: Request) -> Imported:
    """Each line is the body of a write, with its `kind`, or a record from an export."""
    return await import_lines(writer.services, writer.project_name, writer.caller.name, await request.body())


@_one.get("/export", response_class=StreamingResponse, responses={200: _LINES})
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


router.include_router(_all)
router.include_router(_one)
