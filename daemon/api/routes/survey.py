"""Surveys. The daemon never runs git, so a client tells it what the web page shows of today's code."""

from cortex_memory.daemon.api.access import Writing, project_router
from cortex_memory.daemon.features import survey
from cortex_memory.protocol.survey import Due, FilesIn, MemoriesIn

router = project_router("surveys")


@router.post("/survey/files", include_in_schema=False)
async def store_files(writer: Writing, news: FilesIn) -> Due:
    async with writer.begin() as write:
        await survey.store_files(write, news)
    return await survey.due(writer.services.pool, write.project.id)


@router.post("/survey/memories", status_code=204, include_in_schema=False)
async def store_memories(writer: Writing, news: MemoriesIn) -> None:
    async with writer.begin() as write:
        await survey.store_memories(write, news)
