"""Finding memories."""

from cortex_memory.daemon import projects
from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.recall import tuning
from cortex_memory.daemon.recall.reindex import reindex
from cortex_memory.daemon.recall.search import search
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.evaluation import Evaluation, Reindexed
from cortex_memory.protocol.recall import SearchIn, SearchOut

router = project_router("search")


@router.post("/search")
async def search_memories(reader: Reading, query: SearchIn) -> SearchOut:
    """The best matches by keywords, meaning, files and time."""
    return await search(reader.services, reader.project, query)


@router.get("/eval")
async def evaluate(reader: Reading) -> Evaluation:
    """How well search finds the commits that this project's follow-ups cite. Takes some seconds."""
    try:
        return await tuning.evaluate(reader.services, reader.project)
    except ModelDown as error:
        raise Unavailable(f"Cannot measure without the embedder. {error}") from None


@router.post("/reindex")
async def rebuild(writer: Writing) -> Reindexed:
    """Rebuild passages and terms now, and vectors and tuning in the background."""
    project = await projects.find(writer.services.pool, writer.project_name)
    return Reindexed(memories=await reindex(writer.services, project, writer.caller.name))
