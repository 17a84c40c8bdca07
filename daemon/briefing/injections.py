"""Answering a hook: what its event leaves behind, and what the agent has not been told yet."""

import hashlib
from dataclasses import dataclass

from cortex_memory.daemon.briefing.presets import Collected, collect, moment
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.features import claims
from cortex_memory.daemon.features.conversations import episodes
from cortex_memory.daemon.features.conversations.append import touch
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import tombstones
from cortex_memory.daemon.store.save import save
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol import limits
from cortex_memory.protocol.hooks import HookIn, HookOut
from cortex_memory.protocol.items import Entry, Item
from cortex_memory.protocol.render.briefings import pack
from cortex_memory.protocol.render.text import fenced, one_line
from cortex_memory.protocol.search import ContextIn
from cortex_memory.protocol.trails import DOCS_AGENT, ClaimIn

SQL = load_queries(__name__)
_OPENINGS = ("start", "compacted", "subagent")
_FILE_EVENTS = ("read", "edit")


@dataclass(frozen=True)
class Offer:
    """What could be said, gathered before the write begins."""

    budget: int
    always: Collected
    once: Collected


def question(hook: HookIn) -> ContextIn:
    return ContextIn(
        task=limits.clip(hook.prompt, limits.QUERY_BYTES // 2),
        paths=[hook.subject] if hook.event in _FILE_EVENTS else [],
        **hook.model_dump(include={"session", "agent", "branch", "worktree"}),
    )


async def gather(ask: Ask, hook: HookIn) -> Offer:
    now = moment(hook)
    always = await collect(ask, now.always)
    once = await collect(ask, now.once, seen=[entry.id for entry in always.entries if entry.id])
    for entry in (*always.entries, *once.entries):
        # A hook runs no git, and so cannot tell whether the other branch has been merged.
        if not isinstance(entry, Item) or entry.branch in (None, hook.branch):
            continue
        if entry.kind == "change" or entry.agent == DOCS_AGENT:  # a document has a branch until it is merged
            entry.checkout = "other-branch"
            entry.checkout_detail = f"(recorded on {one_line(entry.branch or '', 60)})"
    return Offer(now.budget, always, once)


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


async def inject(write: Write, hook: HookIn, offer: Offer) -> HookOut:
    """The part of `offer` that is new and affordable. Writes take turns, so parallel hooks never overlap."""
    place = (write.project.id, hook.session, hook.subagent)
    earlier = await write.db.fetch(SQL["in_context"], *place)
    occasions = {_occasion(row["event"], row["subject"]) for row in earlier}
    offered = [offer.always]
    if _occasion(hook.event, hook.subject) not in occasions:
        offered.append(offer.once)
    told = {name for row in earlier for name in row["settled"]}
    news = [entry for some in offered for entry in some.entries if _name(entry) not in told]

    heading = f"About {one_line(hook.subject)}:\n" if hook.event in _FILE_EVENTS else ""
    left = min(offer.budget, hook.budget - sum(row["tokens"] for row in earlier))
    packed = pack(
        news, max(0, left - limits.tokens(fenced(heading))), more=sum(some.more for some in offered)
    )
    said = packed.briefing
    if not said.items:
        return HookOut()
    # An opening briefing gives many memories in part only. Each may come once more, when it matters.
    done_with = packed.whole if hook.event in _OPENINGS else said.items
    text = fenced(heading + said.text)
    await touch(write, hook.session, hook.agent, hook.branch, [write.now])
    record = (hook.event, hook.subject, text, limits.tokens(text), said.shown, [*map(_name, done_with)])
    await write.db.execute(SQL["insert"], *place, *record, write.now)
    return HookOut(text=text, items=said.items)


def _occasion(event: str, subject: str) -> tuple[str, str]:
    """Reading and editing a file are one occasion, and so are the ways in which a conversation opens."""
    return {"edit": "read", "compacted": "start"}.get(event, event), subject


def _name(entry: Entry) -> str:
    """By which to know that an entry has been told: a memory's id, or a digest of a remark."""
    return entry.id or hashlib.sha256(entry.title.encode()).hexdigest()[:16]
