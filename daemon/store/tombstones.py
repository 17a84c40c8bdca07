"""Keeps what was purged from coming back with an import or a late delivery."""

import hashlib
from collections.abc import Iterable, Sequence

from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.write import Write
from cortex_memory.daemon.text import scrubbing
from cortex_memory.protocol.drafts import AnyDraft
from cortex_memory.protocol.memories import Memory

REFUSAL = "This was purged, so it is left out. To have it back, record it again with a single write."
_ADD = "INSERT INTO tombstones SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING"
_FIND = "SELECT digest FROM tombstones WHERE project_id = $1 AND digest = ANY($2)"
_TEXTS = (
    "SELECT digest FROM tombstones WHERE project_id = $1 AND digest > $2"  # others start with a hex digit
)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


async def add(write: Write, digests: Iterable[str]) -> None:
    await write.db.execute(_ADD, write.project.id, list(digests))


async def scrubber(write: Write) -> scrubbing.Scrubber:
    """What takes the purged texts out of a conversation."""
    rows = await write.db.fetch(_TEXTS, write.project.id, scrubbing.PREFIX) if write.project.epoch else ()
    return scrubbing.Scrubber(row["digest"] for row in rows)


async def purged_commits(write: Write, shas: Sequence[str]) -> set[str]:
    if not write.project.epoch:  # nothing was ever purged
        return set()
    by_mark = {digest("key", "change", sha): sha for sha in shas}
    return {by_mark[row["digest"]] for row in await write.db.fetch(_FIND, write.project.id, list(by_mark))}


async def barred(write: Write, drafts: Sequence[AnyDraft], deliberate: bool) -> list[bool]:
    """For each draft, whether it was purged. Someone who writes it again on purpose may."""
    if not write.project.epoch:  # nothing was ever purged
        return [False] * len(drafts)
    marks = [_marks(draft, deliberate) for draft in drafts]
    sought = [mark for some in marks for mark in some]
    found = {row["digest"] for row in await write.db.fetch(_FIND, write.project.id, sought)} if sought else ()
    return [any(mark in found for mark in some) for some in marks]


async def any_purged(write: Write, memories: Sequence[Memory]) -> bool:
    """Of memories from an export. One that is stored now was written again on purpose, or was scrubbed."""
    if not write.project.epoch or not memories:
        return False
    stored = await read.by_ids(write.db, write.project.id, [memory.id for memory in memories])
    here = {memory.id: memory for memory in stored}
    marks = [digest("key", memory.kind, memory.key) for memory in memories if memory.id not in here]
    marks += [
        digest("words", memory.title, memory.body)
        for memory in memories
        if memory.kind == "episode" and memory.id in here and memory.body != here[memory.id].body
    ]
    return bool(await write.db.fetch(_FIND, write.project.id, marks))


def _marks(draft: AnyDraft, deliberate: bool) -> list[str]:
    marks = [digest("request", draft.request_id)] if draft.request_id else []
    if deliberate and draft.origin in ("agent", "user"):
        return marks
    if draft.key:
        marks.append(digest("key", draft.kind, draft.key))
    if draft.kind != "change":  # many commits share their words
        values = draft.values()
        marks.append(digest("words", values["title"], values.get("body", "")))
    return marks
