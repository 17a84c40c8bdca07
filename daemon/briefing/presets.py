"""Which sections a briefing has, most important first."""

from collections.abc import Sequence

from cortex_memory.daemon.briefing import conflicts, files, promises, sections
from cortex_memory.daemon.briefing.packing import Section, pack
from cortex_memory.daemon.briefing.relevant import relevant
from cortex_memory.daemon.briefing.sections import Ask, Source
from cortex_memory.protocol.recall import ContextIn, ContextOut

# What holds whatever the task is.
STANDING: list[Source] = [
    sections.pinned,
    promises.pressing,
    promises.personal,
]

FOR_PATHS: list[Source] = [
    promises.triggered,
    files.others,
    files.binding,
]

OVERVIEW: list[Source] = [
    sections.decisions,
    conflicts.unresolved,
    promises.still_open,
    sections.open_features,
    promises.facts,
    sections.lessons,
    sections.recent_changes,
]


def for_context(request: ContextIn) -> list[Source]:
    if request.paths and request.task.strip():
        return [*STANDING, *FOR_PATHS, files.companions, relevant, files.recent, promises.still_open]
    if request.paths:
        return [*STANDING, *FOR_PATHS, files.recent, files.companions, files.notes]
    return [*STANDING, relevant, promises.still_open] if request.task.strip() else [*STANDING, *OVERVIEW]


async def collect(ask: Ask, sources: Sequence[Source], branches: bool = False) -> list[Section]:
    found = [section for source in sources for section in await source(ask)]
    return await conflicts.marked(ask, found, branches)


async def brief(ask: Ask, sources: Sequence[Source]) -> ContextOut:
    found = await collect(ask, sources)
    return pack(found, ask.request.budget, ask.request.exclude).model_copy(update={"notices": ask.notices})
