"""Finding memories."""

from cortex_memory.daemon.api.access import Reading, project_router
from cortex_memory.daemon.recall.search import search
from cortex_memory.protocol.recall import SearchIn, SearchOut

router = project_router("search")


@router.post("/search")
async def search_memories(reader: Reading, query: SearchIn) -> SearchOut:
    """The best matches by keywords, meaning, files and time."""
    return await search(reader.services, reader.project, query)
