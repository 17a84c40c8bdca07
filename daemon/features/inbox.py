"""The choices that people made in the inbox, and taking one back.

Nothing is stored for this: the audit log says what was chosen, and the store whether that still stands.
"""

from dataclasses import dataclass
from datetime import datetime

from cortex_memory.daemon.features.facts import entities
from cortex_memory.daemon.features.sharing import offers
from cortex_memory.daemon.features.upkeep import correct, links
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.write import Write
from cortex_memory.daemon.text.spelling import spelling
from cortex_memory.protocol.errors import Conflict
from cortex_memory.protocol.facts import Merge, MergeIn
from cortex_memory.protocol.memories import Memory

SQL = load_queries(__name__)
_MERGE_ACTIONS = {"merged": "merged", "dismissed": "kept apart"}


@dataclass(frozen=True)
class Choice:
    id: str
    at: datetime
    # For a conflict: superseded, both hold. A proposal: accepted, dismissed. Names: merged, kept apart.
    # What a teammate sent: took, declined.
    action: str
    memory: Memory | None = None
    other: Memory | None = None  # the other side of a conflict
    names: Merge | None = None
    offer: str = ""  # its type


async def choices(db: Db, project_id: int) -> list[Choice]:
    """Those that still stand, the latest first."""
    rows = await db.fetch(SQL["choices"], project_id)
    ids = [id for row in rows for id in (row["memory_id"], row["other"]) if id]
    memories = {memory.id: memory for memory in await read.by_ids(db, project_id, ids)}
    merges = await _decided_merges(db, project_id) if any(not row["memory_id"] for row in rows) else {}

    found = []
    for seq, at, action, memory_id, other in rows:
        if action in _MERGE_ACTIONS.values():
            if names := merges.get((action, spelling(other))):
                found.append(Choice(str(seq), at, action, names=names))
        elif memory_id not in memories:  # purged just now
            continue
        elif action in ("took", "declined"):
            found.append(Choice(f"{seq}/{other}", at, action, memories[memory_id], offer=other))
        elif other is None or other in memories:
            found.append(Choice(str(seq), at, action, memories[memory_id], memories.get(other)))
    return found


async def _decided_merges(db: Db, project_id: int) -> dict[tuple[str, str], Merge]:
    """By the action and the note that the audit log has for each, in which either name may come first."""
    found = {}
    for merge in (await entities.merges(db, project_id)).merges:
        if action := _MERGE_ACTIONS.get(merge.status):
            found[action, spelling(f"{merge.first} and {merge.second}")] = merge
            found[action, spelling(f"{merge.second} and {merge.first}")] = merge
    return found


async def undo(write: Write, id: str) -> None:
    """Put the row back in the inbox."""
    choice = next((each for each in await choices(write.db, write.project.id) if each.id == id), None)
    if not choice:
        raise Conflict("That choice no longer stands, so nothing was undone. It was undone or changed since.")
    if choice.names:
        await entities.decide(
            write, MergeIn(first=choice.names.first, second=choice.names.second, action="undo")
        )
        return

    assert choice.memory
    if choice.offer:
        await offers.decide(write, f"{choice.memory.id}/{choice.offer}", "undo")
    elif choice.action == "superseded":
        await correct.restore(write, choice.memory, None)
    elif choice.other:
        await links.unrelate(write, choice.memory, "relates", choice.other)
        await links.relate(write, choice.memory, "contradicts", [choice.other.id])
    else:
        await write.amend(choice.memory, "proposed", retired="proposed")
