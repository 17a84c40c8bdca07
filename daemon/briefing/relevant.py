"""The sections that come from search: what bears on a task, or on a prompt."""

import re
from collections.abc import Sequence

from cortex_memory.daemon.briefing.sections import Ask, Section
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search.pipeline import search
from cortex_memory.daemon.store import read
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.search import SearchIn

SQL = load_queries(__name__)
HITS = 20
PROMPT_HITS = 3
SHARE_OF_BEST = 0.6  # of the best score, which a further hit needs to come with a prompt
NEAREST = 3  # shown when nothing looks like an answer
LINKED_FROM = 5
SAME_WORDS = 0.85


async def relevant(ask: Ask) -> list[Section]:
    """The best hits, then what they link to."""
    request = ask.request
    query = SearchIn(query=request.task, paths=request.paths, now=request.now, limit=HITS)
    found = await search(ask.services, ask.project, query)
    ask.notices.extend(found.notices)
    memories = _without_repeats(await read.by_ids(ask.db, ask.project.id, [hit.id for hit in found.hits]))
    if found.weak:
        titles = [memory.model_copy(update={"body": "", "paths": []}) for memory in memories[:NEAREST]]
        return [Section("Nothing recorded bears on this; the nearest", titles)]
    best = [memory.id for memory in memories[:LINKED_FROM]]
    linked = await read.by_query(ask.db, SQL["linked"], ask.project.id, best)
    return [
        Section("Most relevant", memories),
        Section("Linked to those", _without_repeats(memories + linked)),
    ]


async def for_prompt(ask: Ask) -> list[Section]:
    """The few best hits, or none. What this conversation has said itself is no news to it."""
    if len(ask.request.task.split()) < 2:  # "yes", "continue": they match much and mean nothing
        return []
    found = await search(ask.services, ask.project, SearchIn(query=ask.request.task, limit=PROMPT_HITS))
    if found.weak:
        return []
    ids = [hit.id for hit in found.hits if hit.score >= SHARE_OF_BEST * found.hits[0].score]
    memories = _without_repeats(await read.by_ids(ask.db, ask.project.id, ids))
    news = [m for m in memories if m.kind != "episode" or m.session != ask.request.session]
    return [Section("May bear on this prompt", news)]


def _without_repeats(memories: Sequence[Memory]) -> list[Memory]:
    """Drops each memory whose words are nearly those of a better one."""
    kept: list[tuple[Memory, set[str]]] = []
    for memory in memories:
        words = set(re.findall(r"\w+", f"{memory.title} {memory.text}".lower()))
        if all(len(words & other) <= SAME_WORDS * len(words | other) for _, other in kept):
            kept.append((memory, words))
    return [memory for memory, _ in kept]
