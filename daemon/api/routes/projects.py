"""Projects as wholes. Renaming, merging and deleting are the owner's alone."""

from fastapi import APIRouter

from cortex_memory.daemon import projects
from cortex_memory.daemon.api.access import Calling, ProjectName, project_router
from cortex_memory.daemon.memory.write import writing
from cortex_memory.daemon.recall.search import search
from cortex_memory.daemon.transfer.merging import merge
from cortex_memory.protocol.recall import SearchIn
from cortex_memory.protocol.teams import Merged, MergeIn, ProjectHit, ProjectHits, Projects, RenameIn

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
    results = {
        project.name: await search(call.services, project, query)
        for project in await projects.every(call.services.pool)
        if call.caller.may_read(project.name)
    }
    strong = {name: result for name, result in results.items() if not result.weak}
    # Scores are relative to their own project, so projects take turns: every first hit, then every second.
    ranked = sorted(
        ((rank, -hit.score, name), ProjectHit(project=name, **dict(hit)))
        for name, result in (strong or results).items()
        for rank, hit in enumerate(result.hits)
    )
    notices = sorted({notice for result in results.values() for notice in result.notices})
    return ProjectHits(hits=[hit for _, hit in ranked[: query.limit]], weak=not strong, notices=notices)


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
    async with call.services.pool.acquire() as db, db.transaction():
        await projects.delete(db, project)


router.include_router(_all)
router.include_router(_one)
