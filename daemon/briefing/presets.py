"""Which sections a briefing has, most important first: when asked for, and at each moment of a hook."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from cortex_memory.daemon.briefing import relevant, sections
from cortex_memory.daemon.briefing.sections import Ask, Source
from cortex_memory.daemon.store import read
from cortex_memory.protocol.hooks import HookIn
from cortex_memory.protocol.items import Entry, Item, Remark
from cortex_memory.protocol.render.briefings import pack
from cortex_memory.protocol.search import ContextIn, ContextOut

ALWAYS: list[Source] = [sections.pinned, sections.pressing, sections.personal]
FOR_PATHS: list[Source] = [sections.promised_for_files, sections.others_at_files, sections.cautions]
OPEN_WORK: list[Source] = [
    sections.decisions,
    sections.unresolved,
    sections.open_commitments,
    sections.open_features,
]
OVERVIEW: list[Source] = [*OPEN_WORK, sections.facts, sections.lessons, sections.recent_changes]
_CANDIDATES = 100  # for a file. The hook keeps those that are about the lines in question


@dataclass(frozen=True)
class Moment:
    """What an agent is told, unasked, at one moment of a conversation."""

    budget: int
    once: Sequence[Source] = ()  # for the first time that this event has this subject
    always: Sequence[Source] = ()


@dataclass(frozen=True)
class Collected:
    entries: list[Entry]
    more: int  # further memories that exist but were not fetched


def for_context(request: ContextIn) -> list[Source]:
    has_task = bool(request.task.strip())
    if request.paths and has_task:
        more = [sections.companions, relevant.relevant, sections.written_about_files]
        return [*ALWAYS, *FOR_PATHS, *more, sections.open_commitments]
    if request.paths:
        return [*ALWAYS, *FOR_PATHS, sections.recent_reasons, sections.companions, sections.notes_on_files]
    if has_task:
        return [*ALWAYS, relevant.relevant, sections.open_commitments]
    return [*ALWAYS, *OVERVIEW]


def moment(hook: HookIn) -> Moment:
    opening: list[Source] = [*ALWAYS, sections.branch_checkpoint, sections.since_last_time, *OPEN_WORK]
    match hook.event:
        case "start":
            return Moment(1500, opening)
        case "compacted":
            return Moment(1500, [sections.own_checkpoint, *opening])
        case "subagent":
            # One that only looks around needs the shape of the project, not the traps of changing it.
            surveys = hook.subject.lower() in ("explore", "plan")
            own = sections.open_features if surveys else sections.lessons
            return Moment(500, [*ALWAYS, sections.decisions, own])
        case "prompt":
            return Moment(450, always=[relevant.for_prompt])
        case "read" | "edit" if hook.files:
            cautions = partial(sections.cautions, risks=_CANDIDATES)
            notes = partial(sections.written_about_files, most=_CANDIDATES if hook.partial else 3)
            return Moment(400, [notes], [sections.promised_for_files, sections.others_at_files, cautions])
        case "commit" if hook.subject:
            return Moment(150, [partial(sections.unexplained, sha=hook.subject)])
        case _:
            return Moment(0)


async def collect(ask: Ask, sources: Sequence[Source], seen: Collection[str] = ()) -> Collected:
    """The sections' memories as items, with their marks. Each stands once, where it comes first."""
    found = [section for source in sources for section in await source(ask)]
    ids = {entry.id for section in found for entry in section.entries if entry.id}
    marks = await read.marks(ask.db, ask.project.id, ids, ask.now)
    entries: list[Entry] = []
    placed = set(seen)
    for section in found:
        for entry in section.entries:
            if isinstance(entry, Remark):
                entries.append(entry.model_copy(update={"section": section.title}))
            elif entry.id not in placed:
                placed.add(entry.id)
                place = {"section": section.title, "personal": section.personal or None}
                entries.append(Item(**dict(entry) | marks[entry.id] | place))
    passed_over = {id for section in found for id in section.passed_over} - placed
    return Collected(entries, sum(section.more for section in found) + len(passed_over))


async def brief(ask: Ask) -> ContextOut:
    found = await collect(ask, for_context(ask.request), ask.request.exclude)
    packed = pack(found.entries, ask.request.budget, more=found.more, now=ask.now)
    return packed.briefing.model_copy(update={"notices": ask.notices})
