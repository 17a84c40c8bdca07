"""Memories that were read from a repository's documents last as long as their text does."""

from cortex_memory.daemon.memory import read
from cortex_memory.daemon.memory.write import Write
from cortex_memory.protocol.trails import DOCS_AGENT, DocumentsIn

# What a person has reworded, archived or replaced is theirs, and is left alone.
_OUT_OF_STEP = """
m.kind <> 'change' AND m.agent = $2 AND m.origin = 'import' AND m.superseded_by IS NULL
AND CASE WHEN m.key = ANY($3) THEN m.retired = 'superseded' ELSE m.retired IS NULL END
"""


async def settle(write: Write, news: DocumentsIn) -> None:
    keys = [key for keys in news.keys.values() for key in keys]
    for memory in await read.select(write.db, write.project.id, _OUT_OF_STEP, DOCS_AGENT, keys):
        name = memory.key.removeprefix("doc:")
        file = name.rpartition("#")[0] if memory.kind == "knowledge" else name
        if memory.retired:
            await write.amend(memory, "restored", f"back in {file}", retired=None, valid_to=None)
        elif file not in news.unread and (news.only is None or file in news.only):
            await write.amend(
                memory, "superseded", f"by an edit of {file}", retired="superseded", valid_to=write.now
            )
