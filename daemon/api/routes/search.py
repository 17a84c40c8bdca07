"""Searches and briefings."""

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.briefing.presets import brief
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.features import measuring
from cortex_memory.daemon.search.pipeline import search
from cortex_memory.daemon.search.reindex import reindex
from cortex_memory.daemon.store import projects
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.redaction import MASK
from cortex_memory.protocol.search import ContextIn, ContextOut, Evaluation, Reindexed, SearchIn, SearchOut

router = project_router("search")


@router.post("/search")
async def search_memories(reader: Reading, query: SearchIn) -> SearchOut:
    """The best matches by keywords, meaning, files and time."""
    found = await search(reader.services, reader.project, query)
    if MASK in query.query:
        found.notices.append("What looks like a secret in the query was masked, as it is in every memory.")
    return found


@router.get("/eval")
async def evaluate(reader: Reading) -> Evaluation:
    """How well search finds the commits that this project's follow-ups cite. Takes some seconds."""
    return await measuring.evaluate(reader.services, reader.project)


@router.post("/reindex")
async def rebuild(writer: Writing) -> Reindexed:
    """Rebuild passages and terms now, and vectors and tuning in the background."""
    project = await projects.find(writer.services.pool, writer.project_name)
    return Reindexed(memories=await reindex(writer.services, project, writer.caller.name))


@router.post("/context")
async def context(reader: Reading, request: ContextIn | None = None) -> ContextOut:
    """What to know for a task or some files, within a budget. With neither, an overview."""
    request = request or ContextIn()
    ask = Ask(reader.services, reader.project, request, personal=reader.caller.may_read(PERSONAL))
    return await brief(ask)
