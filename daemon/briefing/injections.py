"""Answering a hook: what its event leaves behind, and what the agent has not been told yet.

Only a checkpoint or a commit takes the project's write lock. A conversation's hooks take turns among
themselves, so that parallel ones never say a thing twice.
"""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from asyncpg import Record

from cortex_memory.daemon.briefing.presets import Collected, collect, moment
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.features import claims
from cortex_memory.daemon.features.conversations import episodes
from cortex_memory.daemon.features.conversations.append import touch
from cortex_memory.daemon.features.guard import history, raised, ties
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import tombstones
from cortex_memory.daemon.store.save import save
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol import limits
from cortex_memory.protocol.hooks import HookIn, HookOut
from cortex_memory.protocol.items import Entry, Item, Remark
from cortex_memory.protocol.render import guard
from cortex_memory.protocol.render.briefings import pack
from cortex_memory.protocol.render.text import fenced, one_line
from cortex_memory.protocol.search import ContextIn
from cortex_memory.protocol.trails import DOCS_AGENT, ClaimIn

SQL = load_queries(__name__)
_OPENINGS = ("start", "compacted", "subagent")
_MOST_FILES = 10  # that one event's briefing covers
_MOST_NOTES = 3  # about a file, beside its cautions


@dataclass(frozen=True)
class Offer:
    """What could be said."""

    budget: int
    always: Collected
    once: Collected


def question(hook: HookIn) -> ContextIn:
    return ContextIn(
        task=limits.clip(hook.prompt, limits.QUERY_BYTES // 2),
        paths=hook.files[:_MOST_FILES],
        **hook.model_dump(include={"session", "agent", "branch", "worktree"}),
    )


def changes_memories(hook: HookIn) -> bool:
    return bool(hook.checkpoint or (hook.event == "commit" and hook.subject))


async def keep(write: Write, hook: HookIn) -> None:
    """A checkpoint, or which conversation a commit was made in."""
    if hook.checkpoint:
        scrub = await tombstones.scrubber(write)
        words = hook.checkpoint.model_dump(include={"title", "body"}, exclude_unset=True, exclude_none=True)
        await save(write, hook.checkpoint.model_copy(update={k: scrub(v) for k, v in words.items()}))
    if hook.event == "commit" and hook.subject:
        await episodes.link_commits(write, hook.session, [hook.subject])


async def answer(ask: Ask, hook: HookIn, has_given_up: Callable[[], Awaitable[bool]]) -> HookOut:
    offer = await _gather(ask, hook)
    if hook.event in ("prompt", "read") and not offer.always.entries and not offer.once.entries:
        return HookOut()  # as for most, which leave nothing behind either
    place = (ask.project.id, hook.session, hook.subagent)
    async with ask.services.pool.transaction() as db:
        await db.execute(SQL["take_turn"], ask.project.id, hook.session)
        await _note(db, ask, hook)
        earlier = await db.fetch(SQL["in_context"], *place)
        if hook.sees_checkout and not hook.seen and (look := await _look(db, ask, hook, offer, earlier)):
            return look
        if await has_given_up():  # its agent would never see the text
            return HookOut()
        reply = await _inject(db, ask, hook, _as_seen(offer, hook), earlier)
        if hook.event in _OPENINGS and hook.head:
            reply.knows_head = bool((await history.progress(db, ask.project.id, [hook.head])).whole)
        return reply


async def _gather(ask: Ask, hook: HookIn) -> Offer:
    now = moment(hook)
    ask = replace(ask, scope="written" if hook.event == "edit" else "written or reverted")
    always = await collect(ask, now.always)
    once = await collect(ask, now.once, seen=[entry.id for entry in always.entries if entry.id])
    return Offer(now.budget, always, once)


async def _note(db: Db, ask: Ask, hook: HookIn) -> None:
    project_id, now = ask.project.id, ask.now
    who = {"holder": hook.session, **hook.model_dump(include={"agent", "branch", "worktree", "machine"})}
    if hook.event == "edit" and hook.files:
        await claims.record(db, project_id, ClaimIn(paths=hook.files, **who), now)
    elif hook.event == "compacted":
        await db.execute(SQL["compacted"], project_id, hook.session, hook.subagent, now)
    elif hook.event == "end":
        await claims.record(db, project_id, ClaimIn(minutes=0, **who), now)
        await db.execute(SQL["seen"], project_id, hook.session, now)
    if hook.event in _OPENINGS or hook.findings:  # a finding's row needs its conversation's
        await _touch(db, ask, hook)


async def _touch(db: Db, ask: Ask, hook: HookIn) -> None:
    await touch(db, ask.project.id, hook.session, hook.agent, hook.branch, [ask.now])


async def _look(db: Db, ask: Ask, hook: HookIn, offer: Offer, earlier: Sequence[Record]) -> HookOut | None:
    """The question for the checkout, if there is any news that it could say something about."""
    entries = _untold(offer.always.entries, hook, earlier)
    if hook.partial or _is_first(hook, earlier):
        entries += _untold(offer.once.entries, hook, earlier)
    ids = [entry.about if isinstance(entry, Remark) else entry.id for entry in entries]
    found = await ties.of(db, ask.project.id, list(filter(None, dict.fromkeys(ids))), only=hook.files or None)
    others = [entry for entry in entries if _may_be_past(entry, hook)]
    if not found.ties and not others:
        return None
    return HookOut(ties=found, items=others)


def _may_be_past(entry: Entry, hook: HookIn) -> bool:
    if isinstance(entry, Item):
        return _is_handover(entry, hook)
    return bool(entry.about) or (
        entry.machine == hook.machine and entry.worktree not in (None, hook.worktree)
    )


def _as_seen(offer: Offer, hook: HookIn) -> Offer:
    def seen(some: Collected) -> Collected:
        return replace(some, entries=[marked for entry in some.entries if (marked := _marked(entry, hook))])

    return replace(offer, always=seen(offer.always), once=seen(offer.once))


def _marked(entry: Entry, hook: HookIn) -> Entry | None:
    """With its label. None if it is beside the point here."""
    if hook.seen and (entry.id or entry.title) in hook.seen.leave_out:
        return None
    if isinstance(entry, Remark):
        return entry
    marks = dict(hook.seen.marks.get(entry.id, ())) if hook.seen else {}
    is_from_elsewhere = entry.branch not in (None, hook.branch)
    if _is_handover(entry, hook) and not hook.seen:
        return None
    # With no word from a checkout, the branch is all that there is to go by. A document has one until merged.
    if is_from_elsewhere and (entry.agent == DOCS_AGENT or (entry.kind == "change" and not marks)):
        marks |= {
            "checkout": "other-branch",
            "checkout_detail": f"(recorded on {one_line(entry.branch or '', 60)})",
        }
    if hook.event == "edit" and marks.get("checkout_commit"):  # here, only a finding names a commit
        marks |= {"checkout_detail": None, "checkout_commit": None}
    return entry.model_copy(update=marks)


def _is_handover(item: Item, hook: HookIn) -> bool:
    """Another conversation's checkpoint, from another branch."""
    is_checkpoint = item.kind == "episode" and item.origin == "hook" and hook.event in _OPENINGS
    return is_checkpoint and item.branch != hook.branch and item.session != hook.session and not item.pinned


async def _inject(db: Db, ask: Ask, hook: HookIn, offer: Offer, earlier: Sequence[Record]) -> HookOut:
    """Findings, then the part of `offer` that is new and affordable."""
    findings, more = await raised.to_tell(db, ask.project.id, hook, ask.now) if hook.budget else ([], 0)
    told = {name for row in earlier for name in row["settled"]}
    for finding in findings:
        if finding.kind == "touches-risk" and finding.memory in told:  # as the file was read
            finding.title = finding.reason = "(given above)"
    warning = guard.warning(findings, more, is_reminder=hook.event != "edit") if findings else ""
    if hook.unchecked and hook.budget and hook.event != "stop":  # which would hold the turn up
        unchecked = f"Too many files changed, so {hook.unchecked:,} were not checked. Run `cortex check`."
        warning = f"{warning}\n{unchecked}".lstrip()
    found = [finding.memory for finding in findings if finding.memory]

    once = _untold(offer.once.entries, hook, earlier)
    if not _is_first(hook, earlier):  # other lines of a file have memories of their own
        once = [entry for entry in once if hook.partial and isinstance(entry, Item) and entry.place]
    left_out = offer.always.more + (offer.once.more if once else 0)
    if hook.files:
        left_out += len(once[_MOST_NOTES:])
        once = once[:_MOST_NOTES]
    news = [entry for entry in _untold(offer.always.entries, hook, earlier) + once if entry.id not in found]
    if hook.partial:  # what is about these very lines goes first
        news.sort(key=lambda entry: isinstance(entry, Item) and not entry.place)

    heading = f"About {one_line(', '.join(hook.files[:_MOST_FILES]))}:\n" if hook.files else ""
    left = min(offer.budget, hook.budget - sum(row["tokens"] for row in earlier))
    room = max(0, left - limits.tokens(fenced(heading + warning)))
    packed = pack(news, room, more=left_out)
    said = packed.briefing
    if not said.items and not warning:
        return HookOut()
    # An opening briefing gives many memories in part only. Each may come once more, when it matters.
    done_with = packed.whole if hook.event in _OPENINGS else said.items
    text = fenced("\n".join(filter(None, [warning, heading + said.text if said.items else ""])))
    await _touch(db, ask, hook)
    settled = [*found, *map(_name, done_with)]
    record = (
        hook.event,
        hook.subject,
        text,
        limits.tokens(text),
        [*dict.fromkeys(found), *said.shown],
        settled,
    )
    await db.execute(SQL["insert"], ask.project.id, hook.session, hook.subagent, *record, ask.now)
    return HookOut(text=text, items=said.items, findings=findings)


def _untold(entries: Sequence[Entry], hook: HookIn, earlier: Sequence[Record]) -> list[Entry]:
    told = {name for row in earlier for name in row["settled"]}
    compactions = [row["at"] for row in earlier if row["event"] == "compacted"]
    news: list[Entry] = []
    for entry in entries:
        if _name(entry) in told:
            continue
        if isinstance(entry, Item) and hook.files:
            if (
                hook.event == "edit" and entry.kind == "change"
            ):  # only a finding makes a commit an edit's business
                continue
            is_own = entry.session == hook.session and not hook.subagent
            if is_own and not any(at > entry.updated_at for at in compactions):  # its writer still knows it
                continue
        news.append(entry)
    return news


def _is_first(hook: HookIn, earlier: Sequence[Record]) -> bool:
    occasions = {_occasion(row["event"], row["subject"]) for row in earlier}
    return _occasion(hook.event, hook.subject) not in occasions


def _occasion(event: str, subject: str) -> tuple[str, str]:
    """Reading and editing a file are one occasion, and so are the ways in which a conversation opens."""
    return {"edit": "read", "compacted": "start"}.get(event, event), subject


def _name(entry: Entry) -> str:
    """By which to know that an entry has been told: a memory's id, or a digest of a remark."""
    return entry.id or hashlib.sha256(entry.title.encode()).hexdigest()[:16]
