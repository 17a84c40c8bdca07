"""What an agent is told, unasked, at each moment of a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cortex_memory.daemon.briefing import presets, sections
from cortex_memory.daemon.briefing.packing import Item, Section, item
from cortex_memory.daemon.briefing.relevant import without_repeats
from cortex_memory.daemon.briefing.sections import Ask, Source
from cortex_memory.daemon.memory import read
from cortex_memory.daemon.memory.files import Files
from cortex_memory.daemon.recall.search import search
from cortex_memory.protocol.hooks import HookIn
from cortex_memory.protocol.recall import SearchIn

PROMPT_HITS = 3
SHARE_OF_BEST = 0.6  # of the best score, which a further hit needs
_CHECKPOINT = "m.kind = 'episode' AND m.origin = 'hook' AND m.retired IS NULL"
_SINCE_LAST_TIME = """
m.kind <> 'episode' AND m.origin <> 'import' AND m.session IS DISTINCT FROM $2 AND m.updated_at > (
    SELECT max(updated_at) FROM sessions WHERE project_id = $1
        AND agent IS NOT DISTINCT FROM $3 AND branch IS NOT DISTINCT FROM $4
)
"""


@dataclass(frozen=True)
class Moment:
    budget: int
    once: Sequence[Source] = ()  # for the first time that this event has this subject
    always: Sequence[Source] = ()


def moment(hook: HookIn) -> Moment:
    opening: list[Source] = [*presets.STANDING, _branch_stopped, _others_did, *presets.OVERVIEW]
    match hook.event:
        case "start":
            return Moment(1500, opening)
        case "compacted":
            return Moment(1500, [_checkpoint, *opening])
        case "subagent":
            # One that only looks around needs the shape of the project, not the traps of changing it.
            surveys = hook.subject.lower() in ("explore", "plan")
            own = sections.open_features if surveys else sections.lessons
            return Moment(500, [*presets.STANDING, sections.decisions, own])
        case "prompt":
            return Moment(450, always=[_bearing])
        case "read" | "edit":
            return Moment(400, [_reasons], [*presets.FOR_PATHS])
        case "commit":
            return Moment(150, [partial(_unexplained, sha=hook.subject)])
        case _:
            return Moment(0)


async def _newest_checkpoint(ask: Ask, title: str, where: str, value: str | None) -> list[Section]:
    clauses = f"{_CHECKPOINT} AND {where} ORDER BY m.at DESC, m.id LIMIT 1"
    found = await read.select(ask.services.pool, ask.project.id, clauses, value)
    return [Section(title, [item(memory) for memory in found])]


async def _checkpoint(ask: Ask) -> list[Section]:
    return await _newest_checkpoint(
        ask, "Checkpoint of this conversation", "m.session = $2", ask.request.session
    )


async def _branch_stopped(ask: Ask) -> list[Section]:
    where = "m.branch IS NOT DISTINCT FROM $2"
    return await _newest_checkpoint(ask, "Where work on this branch stopped", where, ask.request.branch)


async def _others_did(ask: Ask) -> list[Section]:
    asker = (ask.request.session, ask.request.agent, ask.request.branch)
    return await sections.newest(ask, "Recorded by others since last time", _SINCE_LAST_TIME, *asker, limit=8)


async def _bearing(ask: Ask) -> list[Section]:
    """The few best hits, or none. What this conversation has said itself is no news to it."""
    if len(ask.request.task.split()) < 2:  # "yes", "continue": they match much and mean nothing
        return []
    found = await search(ask.services, ask.project, SearchIn(query=ask.request.task, limit=PROMPT_HITS))
    if found.weak:
        return []
    ids = [hit.id for hit in found.hits if hit.score >= SHARE_OF_BEST * found.hits[0].score]
    memories = without_repeats(await read.by_ids(ask.services.pool, ask.project.id, ids))
    news = [m for m in memories if m.kind != "episode" or m.session != ask.request.session]
    return [Section("May bear on this prompt", [item(memory) for memory in news])]


async def _reasons(ask: Ask) -> list[Section]:
    """Only what someone chose to write down: git has the commit messages, and every file has some."""
    about = await Files.find(ask.services.pool, ask.project.id, ask.request.paths)
    where = (
        "m.kind NOT IN ('commitment', 'episode') AND (m.kind <> 'change' OR m.origin IN ('agent', 'user'))"
    )
    return [
        Section("Recorded about this file", [item(memory) for memory in await about.newest(where, limit=3)])
    ]


async def _unexplained(ask: Ask, sha: str) -> list[Section]:
    explained = "m.kind = 'change' AND m.key = $2 AND m.origin IN ('agent', 'user')"
    if await read.select(ask.services.pool, ask.project.id, explained, sha):
        return []
    reminder = (
        f"Commit {sha[:10]} has no recorded reason yet. The register_change tool records why, and risks."
    )
    return [Section("Reminder", [Item(reminder)])]
