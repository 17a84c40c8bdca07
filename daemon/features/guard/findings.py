"""Giving a client's findings their words, and adding hints."""

import re
from collections.abc import Sequence

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.protocol.guard import Finding, Spotted
from cortex_memory.protocol.memories import Memory, revert_reason
from cortex_memory.protocol.render.text import one_line

SQL = load_queries(__name__)
REASON_BYTES = 600
MOST_CHANGED = 30  # files. A sweep says nothing about which files belong together
# Of the RECENT last commits to a file, a companion was in this many, and in this share.
RECENT, SUPPORT, CONFIDENCE = 50, 5, 0.9
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-(?:by|id): .*|(?:closes|refs?):? +(?:#|http)\S+)\s*$")


async def worded(db: Db, project_id: int, spotted: Sequence[Spotted]) -> list[Finding]:
    """Those that a person has marked as wrong are left out."""
    ids = list({each.memory for each in spotted})
    if not ids:
        return []
    memories = {memory.id: memory for memory in await read.by_ids(db, project_id, ids)}
    wrong = {key(*row) for row in await db.fetch(SQL["wrong"], project_id, ids)}
    findings = []
    for each in spotted:
        memory = memories.get(each.memory)
        if memory and key(each.kind, each.memory, each.path) not in wrong:
            title = one_line(memory.title, 200)
            reason = one_line(_reason(each, memory), REASON_BYTES) or title
            findings.append(Finding(**dict(each), title=title, reason=reason))
    return findings


def key(kind: str, memory: str, path: str) -> tuple[str, ...]:
    """A commit is one finding, however many of its files are undone."""
    return (kind, memory) if kind in ("undoes-fix", "repeats-reverted") else (kind, memory, path)


def _reason(spotted: Spotted, memory: Memory) -> str:
    if memory.kind == "decision":
        return " ".join(filter(None, (memory.choice, memory.body, memory.context)))
    risks = "; ".join(memory.risks or ())
    if spotted.kind == "touches-risk":
        return risks or memory.body
    why = _TRAILER.sub("", revert_reason(memory.body[: 8 * REASON_BYTES]))
    return f"{why} Risk: {risks}" if risks else why


async def missing_companions(db: Db, project_id: int, changed: Sequence[str]) -> list[Finding]:
    """Files that nearly always change along with a changed one, but are untouched."""
    if not 0 < len(changed) <= MOST_CHANGED:
        return []
    return [
        Finding(
            kind="missing-companion",
            path=row["companion"],
            line=None,
            sha=None,
            memory=None,
            title=f"It usually changes with {row['file']}",
            reason=f"{row['together']} of the last {row['changes']} commits to {row['file']} changed it too.",
            hint=True,
        )
        for row in await db.fetch(
            SQL["companions"], project_id, changed, MOST_CHANGED, RECENT, SUPPORT, CONFIDENCE
        )
    ]
