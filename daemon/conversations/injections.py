"""Answering a hook: what its event leaves behind, and what the agent has not been told yet."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cortex_memory.daemon import claims
from cortex_memory.daemon.briefing.moments import moment
from cortex_memory.daemon.briefing.packing import FULL, Item, Section, pack
from cortex_memory.daemon.briefing.presets import collect
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.conversations import episodes
from cortex_memory.daemon.conversations.append import touch
from cortex_memory.daemon.memory import tombstones
from cortex_memory.daemon.memory.save import save
from cortex_memory.daemon.memory.write import Write
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol import limits
from cortex_memory.protocol.fence import fenced
from cortex_memory.protocol.hooks import HookIn
from cortex_memory.protocol.recall import ContextIn
from cortex_memory.protocol.render import one_line
from cortex_memory.protocol.trails import ClaimIn

SQL = load_queries(__name__)
_OPENINGS = ("start", "compacted", "subagent")
_FILE_EVENTS = ("read", "edit")


@dataclass(frozen=True)
class Offer:
    """What could be said, gathered before the write begins."""

    budget: int
    always: Sequence[Section]
    once: Sequence[Section]


def question(hook: HookIn) -> ContextIn:
    return ContextIn(
        task=limits.clip(hook.prompt, limits.QUERY_BYTES // 2),
        paths=[hook.subject] if hook.event in _FILE_EVENTS else [],
        **hook.model_dump(include={"session", "agent", "branch", "worktree"}),
    )


async def gather(ask: Ask, hook: HookIn) -> Offer:
    now = moment(hook)
    always = await collect(ask, now.always, branches=True)
    return Offer(now.budget, always, await collect(ask, now.once, branches=True))


async def note(write: Write, hook: HookIn) -> None:
    """Keep what the event leaves behind: a checkpoint, a claim, a commit's conversation."""
    if hook.checkpoint:
        scrub = await tombstones.scrubber(write)
        words = hook.checkpoint.model_dump(include={"title", "body"}, exclude_unset=True, exclude_none=True)
        await save(write, hook.checkpoint.model_copy(update={k: scrub(v) for k, v in words.items()}))
    who = {"holder": hook.session, **hook.model_dump(include={"agent", "branch", "worktree"})}
    if hook.event == "edit":
        await claims.record(write, ClaimIn(paths=[hook.subject], **who))
    elif hook.event == "commit" and hook.subject:
        await episodes.link_commits(write, hook.session, [hook.subject])
    elif hook.event == "compacted":
        await write.db.execute(SQL["compacted"], write.project.id, hook.session, hook.subagent, write.now)
    elif hook.event == "end":
        await claims.record(write, ClaimIn(minutes=0, **who))
        await write.db.execute(SQL["seen"], write.project.id, hook.session, write.now)
    if hook.event in _OPENINGS:
        await touch(write, hook.session, hook.agent, hook.branch, [write.now])


async def inject(write: Write, hook: HookIn, offer: Offer) -> str:
    """The part of `offer` that is new and affordable. Writes take turns, so parallel hooks never overlap."""
    place = (write.project.id, hook.session, hook.subagent)
    earlier = await write.db.fetch(SQL["in_context"], *place)
    is_repeat = any(
        _occasion(row["event"], row["subject"]) == _occasion(hook.event, hook.subject) for row in earlier
    )
    settled = {mark for row in earlier for mark in row["settled"]}
    sections = [
        replace(section, items=[entry for entry in section.items if _mark(entry) not in settled])
        for section in [*offer.always, *([] if is_repeat else offer.once)]
    ]
    heading = f"About {one_line(hook.subject)}:\n" if hook.event in _FILE_EVENTS else ""
    left = min(offer.budget, hook.budget - sum(row["tokens"] for row in earlier))
    packed = pack(sections, max(0, left - limits.tokens(fenced(heading))))
    offered = [entry for section in sections for entry in section.items]
    said = [entry for entry in offered if f"- {entry.line}" in packed.text]
    if not said:
        return ""
    # An opening briefing gives many memories in part only. Each may come once more, when it matters.
    whole = [entry for entry in said if entry.text(FULL).strip() in packed.text]
    marks = [_mark(entry) for entry in (whole if hook.event in _OPENINGS else said)]
    text = fenced(heading + packed.text)
    await touch(write, hook.session, hook.agent, hook.branch, [write.now])
    record = (hook.event, hook.subject, text, limits.tokens(text), packed.shown, marks, write.now)
    await write.db.execute(SQL["insert"], *place, *record)
    return text


def _occasion(event: str, subject: str) -> tuple[str, str]:
    """Reading and editing a file are one occasion, and so are the ways in which a conversation opens."""
    return {"edit": "read", "compacted": "start"}.get(event, event), subject


def _mark(entry: Item) -> str:
    """A warning is the same one a minute later."""
    return entry.id or hashlib.sha256(re.sub(r"^\d+ min ago", "", entry.line).encode()).hexdigest()[:16]
