"""The sections that come from search: the best hits, then what they link to."""

import re
from collections.abc import Sequence

from cortex_memory.daemon.briefing.packing import Item, Section, item
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.memory import read
from cortex_memory.daemon.recall.search import search
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.recall import SearchIn

HITS = 20
NEAREST = 3  # shown when nothing looks like an answer
LINKED_FROM = 5
SAME_WORDS = 0.85
_LINKED = """
m.retired IS NULL AND m.id IN (
    SELECT target FROM links WHERE project_id = $1 AND source = ANY($2)
    UNION SELECT source FROM links WHERE project_id = $1 AND target = ANY($2)
) ORDER BY m.at DESC, m.id LIMIT 10
"""


async def relevant(ask: Ask) -> list[Section]:
    db, request = ask.services.pool, ask.request
    query = SearchIn(query=request.task, paths=request.paths, now=request.now, limit=HITS)
    found = await search(ask.services, ask.project, query)
    ask.notices.extend(found.notices)
    memories = without_repeats(await read.by_ids(db, ask.project.id, [hit.id for hit in found.hits]))
    if found.weak:
        nearest = [Item(item(memory).line, id=memory.id) for memory in memories[:NEAREST]]
        return [Section("Nothing recorded bears on this; the nearest", nearest)]
    linked = await read.select(db, ask.project.id, _LINKED, [memory.id for memory in memories[:LINKED_FROM]])
    return [
        Section("Most relevant", [item(memory) for memory in memories]),
        Section("Linked to those", [item(memory) for memory in without_repeats([*memories, *linked])]),
    ]


def without_repeats(memories: Sequence[Memory]) -> list[Memory]:
    """Drops each memory whose words are nearly those of a better one."""
    kept: list[tuple[Memory, set[str]]] = []
    for memory in memories:
        words = set(re.findall(r"\w+", f"{memory.title} {memory.text}".lower()))
        if all(len(words & other) <= SAME_WORDS * len(words | other) for _, other in kept):
            kept.append((memory, words))
    return [memory for memory, _ in kept]
