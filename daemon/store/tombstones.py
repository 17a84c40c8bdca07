"""Keeps what was purged from coming back with an import or a late delivery."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.write import Write
from cortex_memory.daemon.text import scrubbing
from cortex_memory.protocol.drafts import AnyDraft
from cortex_memory.protocol.memories import WRITTEN, Memory

REFUSAL = "This was purged, so it is left out. To have it back, record it again with a single write."
_ADD = "INSERT INTO tombstones SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING"
_FIND = "SELECT digest FROM tombstones WHERE project_id = $1 AND digest = ANY($2)"
# Fingerprints sort after all other digests, which start with a hex digit.
_TEXTS = "SELECT digest FROM tombstones WHERE project_id = $1 AND digest > $2"


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def authored(at: datetime) -> str:
    return digest("authored", at.astimezone(UTC).isoformat())


async def add(write: Write, digests: Iterable[str]) -> None:
    await write.db.execute(_ADD, write.project.id, list(digests))


async def scrubber(write: Write, typed_only: bool = False) -> scrubbing.Scrubber:
    """What takes the purged texts out of a conversation.

    With `typed_only` it knows only those that were purged as text: others may still say a memory's lines.
    """
    if not write.project.epoch:  # nothing was ever purged
        return scrubbing.Scrubber([])
    rows = await write.db.fetch(_TEXTS, write.project.id, scrubbing.TYPED if typed_only else scrubbing.LINE)
    return scrubbing.Scrubber(row["digest"] for row in rows)


async def purged_commits(write: Write, shas: Sequence[str]) -> set[str]:
    by_mark = {digest("key", "change", sha): sha for sha in shas}
    return {by_mark[mark] for mark in await _buried(write, list(by_mark))}


async def purged_ids(write: Write, ids: Iterable[str]) -> set[str]:
    by_mark = {digest("id", id): id for id in ids}
    return {by_mark[mark] for mark in await _buried(write, list(by_mark))}


async def purged_names(write: Write, aliases: Sequence[Mapping[str, str]]) -> bool:
    """An entity's other name is stored in a spelling in which the purged text cannot be seen."""
    return bool(await _buried(write, [digest("alias", row["alias"], row["value"]) for row in aliases]))


async def barred(write: Write, drafts: Sequence[AnyDraft], deliberate: bool) -> list[bool]:
    """For each draft, whether it was purged. Someone who writes it again on purpose may."""
    if not write.project.epoch:
        return [False] * len(drafts)
    marks = [_marks(draft, deliberate) for draft in drafts]
    rebased = [_marks_of_rebased(draft) for draft in drafts]
    found = await _buried(write, [mark for some in (*marks, *rebased) for mark in some])
    typed = await scrubber(write, typed_only=True)
    verdicts = []
    for draft, its_marks, if_rebased in zip(drafts, marks, rebased, strict=True):
        is_known = not found.isdisjoint(its_marks) or (bool(if_rebased) and found.issuperset(if_rebased))
        # A checkpoint has been scrubbed, and its branch is wherever the agent works now.
        is_exempt = draft.origin == "hook" or _is_on_purpose(draft, deliberate)
        verdicts.append(is_known or (not is_exempt and typed.finds(draft.values())))
    return verdicts


async def purged(write: Write, memories: Sequence[Memory]) -> list[str]:
    """Which of these memories, from an export or another project, were purged here."""
    if not write.project.epoch or not memories:
        return []
    stored = await read.by_ids(write.db, write.project.id, [memory.id for memory in memories])
    here = {memory.id: memory for memory in stored}
    found = await _buried(write, [mark for memory in memories for mark in _marks_of_record(memory)])
    typed = await scrubber(write, typed_only=True)
    return [memory.id for memory in memories if _was_purged(memory, here.get(memory.id), found, typed)]


def _marks_of_record(memory: Memory) -> tuple[str, str, str]:
    return (
        digest("id", memory.id),
        digest("key", memory.kind, memory.key),
        digest("words", memory.title, memory.body),
    )


def _was_purged(memory: Memory, here: Memory | None, buried: set[str], typed: scrubbing.Scrubber) -> bool:
    by_id, by_key, by_words = (mark in buried for mark in _marks_of_record(memory))
    # If the one here holds the text too, it was written again on purpose.
    if typed.finds(vars(memory)) and not (here and typed.finds(vars(here))):
        return True
    if here:  # an episode stays through a purge, and only loses words
        return by_words and memory.kind == "episode" and memory.body != here.body
    # A sha names one commit, but another project may have a key such as `focus` for something else.
    return by_id or (by_key and (by_words or memory.kind == "change"))


async def _buried(write: Write, marks: list[str]) -> set[str]:
    if not write.project.epoch or not marks:
        return set()
    return {row["digest"] for row in await write.db.fetch(_FIND, write.project.id, marks)}


def _is_on_purpose(draft: AnyDraft, deliberate: bool) -> bool:
    """A write that has waited may be from before the purge."""
    return deliberate and draft.origin in WRITTEN and not draft.written_at


def _marks(draft: AnyDraft, deliberate: bool) -> list[str]:
    marks = [digest("request", draft.request_id)] if draft.request_id else []
    if _is_on_purpose(draft, deliberate):
        return marks
    if draft.kind == "change":  # many commits share their words
        return [*marks, digest("key", "change", draft.key or "")]
    if draft.key and not (deliberate and draft.origin in WRITTEN):  # people use a key such as `focus` again
        marks.append(digest("key", draft.kind, draft.key))
    values = draft.values()
    return [*marks, digest("words", values["title"], values.get("body", ""))]


def _marks_of_rebased(draft: AnyDraft) -> list[str]:
    """A rebase gives a commit a new sha, and keeps its author's date and its words. It takes both to tell."""
    if draft.kind != "change" or draft.origin != "import" or not draft.at:
        return []
    values = draft.values()
    return [authored(draft.at), digest("words", values.get("title", ""), values.get("body", ""))]
