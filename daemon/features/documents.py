"""Memories that were read from a repository's documents last as long as their text does."""

from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.trails import DOCS_AGENT, DocumentsIn

SQL = load_queries(__name__)


async def reconcile(write: Write, news: DocumentsIn) -> None:
    keys = [key for keys in news.keys.values() for key in keys]
    for memory in await read.by_query(write.db, SQL["out_of_step"], write.project.id, DOCS_AGENT, keys):
        name = memory.key.removeprefix("doc:")
        file = name.rpartition("#")[0] if memory.kind == "knowledge" else name
        if memory.retired:
            await write.amend(memory, "restored", f"back in {file}", retired=None, valid_to=None)
        elif file not in news.unread and (news.only is None or file in news.only):
            await write.amend(
                memory, "superseded", f"by an edit of {file}", retired="superseded", valid_to=write.now
            )
