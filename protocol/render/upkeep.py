"""The replies to writing, correcting and tidying, as text."""

from collections.abc import Sequence

from cortex_memory.protocol.curation import (
    Conflicts,
    Inbox,
    Link,
    Neighbourhood,
    Purged,
    Reflection,
    Superseded,
)
from cortex_memory.protocol.facts import Entities, MergeIn, Merges
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Memory, SetAside
from cortex_memory.protocol.reasons import Registered, Written
from cortex_memory.protocol.redaction import MASK
from cortex_memory.protocol.render import items, sharing
from cortex_memory.protocol.render.text import counted, memory_count, one_line, printable

_MERGED = {"accept": "are one entity", "dismiss": "are kept apart", "undo": "are as they were before"}
_SOURCES_SHOWN = 8

_SHARED_SHOWN = 10


def masked(fields: Sequence[str] | None) -> list[str]:
    """The line that tells a writer where secrets were masked, if any were."""
    if not fields:
        return []
    return [f"Masked as {MASK}, since it looks like a secret: some text in {', '.join(fields)}."]


def masked_among(number: int, noun: str) -> str:
    """The same, to end the report of an import."""
    return f" What looks like a secret was masked in {counted(number, noun)}." if number else ""


def written(done: Written) -> str:
    if not (memory := done.memory):
        spooled = (
            "Cortex cannot be reached, so this is spooled and will be delivered later. Do not resend it."
        )
        return "\n".join([spooled, *done.notices])
    verb = "Revised" if memory.revision > 1 else "Recorded"
    lines = [f"{verb} in project {done.project}: {items.line(memory)}"]
    if memory.ends:
        lines += ["It ends:", *(f"[{fact.id}] {fact.title}" for fact in memory.ends)]
        lines.append(f"If both hold, run `cortex edit {memory.id} --set many=true`.")
    if memory.rejected_before:
        lines.append("Warning: something like it was rejected before. Read why with recall(ID):")
        lines += [f"[{rejected.id}] {rejected.title}" for rejected in memory.rejected_before]
    if memory.may_replace:
        lines += ["It may replace:", *(f"[{rival.id}] {rival.title}" for rival in memory.may_replace)]
        lines.append(
            "These are only the nearest, and may all still hold. For any that is now untrue, call "
            f'supersede(old=[ID], by="{memory.id}") or run `cortex supersede ID --by {memory.id}`.'
        )
    return "\n".join([*lines, *masked(memory.masked), *done.notices])


def superseded(done: Superseded) -> str:
    """Also the reply to an undo, after which they are live again."""
    if not any(memory.superseded_by for memory in done.old):
        return "\n".join(f"Restored: {items.line(memory)}" for memory in done.old)
    lines = [f"Retired: {items.line(memory)}" for memory in done.old]
    return "\n".join(
        [*lines, f"Replaced by: {items.line(done.by)}", "To take it back, repeat this with undo."]
    )


def registered(done: Registered) -> str:
    """Names the project, commit and branch that were used, so that a wrong one is noticed."""
    where = f"commit {done.sha[:10]}" if done.sha else "no commit"
    if done.branch:
        where += f" on {done.branch}"
    where += f" in project {done.project}"
    if done.memory:
        first = f"Registered [{done.memory.id}]: {where}, {counted(len(done.memory.paths), 'file')}."
    else:
        first = f"Cortex cannot be reached, so the change is spooled and will be delivered later: {where}."
    return " ".join([first, *masked(done.memory.masked if done.memory else None), *done.notices])


def commitments(found: Sequence[Item]) -> str:
    return "\n".join(map(items.line, found)) or "No commitment is open."


def purged(done: Purged) -> str:
    verb = "Would purge" if done.dry_run else "Purged"
    memories = memory_count(len(done.ids))
    lines = [f"{verb} {memories} and {counted(done.messages, 'message')}. {' '.join(done.ids)}".strip()]
    if done.episodes:
        lines.append(f"Episodes that stay, without the words: {' '.join(done.episodes)}")
    if done.others:
        rows = ", ".join(f"{number:,} in {table}" for table, number in done.others.items())
        lines.append(f"Other rows that go or lose the words: {rows}")
    for write in done.spooled:
        fate = "goes" if write.deleted else "loses the words"
        lines.append(f'A spooled write {fate}: "{write.title}" in {write.file}')
    if done.shared:
        lines.append("These lines are not its alone, so they stay elsewhere. --text removes one everywhere:")
        lines += [f"  {one_line(line)}" for line in done.shared[:_SHARED_SHOWN]]
        if len(done.shared) > _SHARED_SHOWN:
            lines.append(f"  and {len(done.shared) - _SHARED_SHOWN:,} more, which --json lists")
    if done.quoted_by:
        lines.append(f"Some of the same words are also in: {' '.join(done.quoted_by)}")
    if done.backups:
        lines += ["These backups still hold the text. Delete them to be rid of it:", *done.backups]
    return "\n".join([*lines, *done.notices])


def link(found: Link) -> str:
    return f"{found.source} {found.type} {found.target}"


def neighbourhood(found: Neighbourhood) -> str:
    ids = {memory.id for memory in found.memories}
    ties = [link(each) for each in found.links]
    ties += [f"{m.superseded_by} supersedes {m.id}" for m in found.memories if m.superseded_by in ids]
    lines = [*map(items.line, found.memories), "", *(ties or ["No links."])]
    if found.more:
        lines.append("More are linked than are shown.")
    return "\n".join(lines)


def conflicts(found: Conflicts) -> str:
    pairs = [f"newer {items.line(pair.newer)}\nolder {items.line(pair.older)}" for pair in found.conflicts]
    if found.total > len(pairs):
        pairs.append(f"{found.total - len(pairs)} more.")
    return "\n\n".join(pairs) or "No open conflicts."


def resolved(outcome: Memory | Link) -> str:
    """A conflict's end: the link that says both hold, or the memory that was retired."""
    if isinstance(outcome, Link):
        return f"Both hold: {outcome.target} and {outcome.source}."
    return f"Replaced by {outcome.superseded_by}: {items.line(outcome)}"


def reflection(done: Reflection, proposals: list[Item]) -> str:
    lines = []
    for tidying in done.findings:
        sources = " ".join(tidying.sources[:_SOURCES_SHOWN])
        if len(tidying.sources) > _SOURCES_SHOWN:
            sources += f" and {len(tidying.sources) - _SOURCES_SHOWN} more"
        lines.append(f"{tidying.action}: {one_line(tidying.title)} ({sources})")
    if not lines:
        lines.append("Nothing to tidy.")
    lines += done.notices
    if done.dry_run:
        lines.append("This was a dry run: nothing was changed.")
    if proposals:
        lines += ["", "Proposals to accept or dismiss:", items.listing(proposals)]
    return "\n".join(lines)


def entities(found: Entities) -> str:
    lines = [f"{entity.facts:>4}  {' = '.join([entity.name, *entity.aliases])}" for entity in found.entities]
    if found.more:
        lines.append("There are more; raise --limit.")
    return "\n".join(lines) or "No fact is recorded."


def merged(ask: MergeIn) -> str:
    return printable(f"{ask.first} and {ask.second} {_MERGED[ask.action]}.")


def merges(found: Merges) -> str:
    lines = [f"{m.status:<9}  {one_line(m.first)} = {one_line(m.second)}" for m in found.merges]
    return "\n".join(lines) or "No merge is proposed, and none was made."


def inbox(waiting: Inbox) -> str:
    parts = []
    if waiting.offers.total:
        advice = "Decide with `cortex inbox --accept ID` or `--dismiss ID`."
        parts.append(f"## From teammates\n{sharing.offers(waiting.offers)}\n{advice}")
    if waiting.conflicts.total:
        advice = "Retire the older with `cortex conflicts --resolve ID`, or keep both with `--dismiss ID`."
        parts.append(f"## Conflicts\n{conflicts(waiting.conflicts)}\n{advice}")
    if waiting.proposals:
        advice = "Decide with `cortex reflect --accept ID` or `--dismiss ID`."
        parts.append(f"## Proposals\n{items.listing(waiting.proposals)}\n{advice}")
    if waiting.merges:
        advice = "Decide with `cortex entities merge A B` or `dismiss A B`."
        parts.append(f"## Names that may be one thing\n{merges(Merges(merges=waiting.merges))}\n{advice}")
    return "\n\n".join(parts) or "Nothing waits for you."


def set_aside(aside: SetAside) -> str:
    if aside.job == "embed":
        what, retry = counted(aside.parts, "passage"), "`cortex reindex` tries again."
    else:
        what = counted(aside.parts, "part of a conversation", "parts of conversations")
        retry = "They are tried again after a day, or now with `cortex learn`."
    return f"Set aside: {what}, as in {', '.join(aside.memories)}. {aside.reason} {retry}"
