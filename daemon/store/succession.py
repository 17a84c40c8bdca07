"""What a successor takes over from the memory that it supersedes, and gives back when that is undone."""

from collections.abc import Collection
from typing import Any

from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import merge, read
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.memories import OWN_FIELDS, Memory
from cortex_memory.protocol.trails import DOCS_AGENT

SQL = load_queries(__name__)
_INHERITED = ("progress", "remaining", "due", "many")


def require_may_replace(old: Memory, new: Memory) -> None:
    if new.kind == "decision" and new.progress == "proposed" and old.status == "active":
        raise Invalid(f"A proposed decision binds nobody, so it cannot retire {old.id}. Accept it first.")


def inheritance(old: Memory, new: Memory, given: Collection[str] = ()) -> dict[str, Any]:
    """What `new` takes over as it supersedes `old`: only what it has no value of its own for.

    A pinned rule's successor is pinned, and the next write to a feature's key revises the successor.
    """
    gains: dict[str, Any] = {
        "pinned": old.pinned or new.pinned,
        "tags": list(dict.fromkeys(new.tags + old.tags)),
    }
    if new.kind == old.kind:
        for name, default in OWN_FIELDS[new.kind].items():
            # A decision that replaces a rejected one is not itself rejected.
            if name in _INHERITED and new.kind != "decision" and getattr(new, name) == default:
                gains[name] = getattr(old, name)
        if new.key == new.id and _has_chosen_key(old):
            gains["key"] = old.key
    return {name: value for name, value in gains.items() if name not in given}


def _has_chosen_key(memory: Memory) -> bool:
    """As against a sha, a citation, or the name of the file that an import would write to again."""
    if memory.kind in ("change", "episode") or memory.origin == "import" or memory.agent == DOCS_AGENT:
        return False
    return memory.key != memory.id


def gains_noted(old: Memory, before: Memory, after: Memory) -> list[str]:
    """A note in the audit log for each thing that a successor gained. An undo looks for these."""
    notes = [_note(f"tag {tag}", old) for tag in after.tags if tag not in before.tags]
    for name in ("pinned", "key", *_INHERITED):
        if getattr(after, name) != getattr(before, name):
            notes.append(_note(name, old))
    return notes


def _note(gain: str, old: Memory) -> str:
    return f"{gain}, from {old.id}"


async def inherit(write: Write, old: Memory, heir: Memory, given: Collection[str] = ()) -> Memory:
    """For a successor that is stored already. Call it once `old` is superseded."""
    gains = inheritance(old, heir, given)
    notes = gains_noted(old, heir, merge.amended(heir, gains, write.now))
    if not notes:
        return heir
    heir = await write.amend(heir, "inherited", notes[0], **gains)
    for note in notes[1:]:
        write.log("inherited", heir.id, note)
    return heir


async def give_back(write: Write, old: Memory) -> None:
    """Take from its successor what came from `old`. What the successor had, or was given since, stays."""
    db, project_id = write.db, write.project.id
    for heir in await read.by_ids(db, project_id, [old.superseded_by or ""]):
        notes = {row["note"] for row in await db.fetch(SQL["gains"], project_id, heir.id, old.id)}
        # Another memory that this write has just restored may have handed them on to `old`.
        notes.update(event["note"] for event in write.events if event["action"] == "inherited")
        returned = _returned(old, heir, notes)
        if not returned:
            return
        heir = await write.amend(heir, "gave back", f"to {old.id}", **returned)
        # It may replace another pinned rule as well, and then stays pinned.
        kept = {"pinned", "tags", "key", *_INHERITED} - returned.keys()
        for other in await read.by_query(db, SQL["replaced"], project_id, heir.id, old.id):
            heir = await inherit(write, other, heir, given=kept)


def _returned(old: Memory, heir: Memory, notes: Collection[str]) -> dict[str, Any]:
    """The successor's values without its gains."""
    values: dict[str, Any] = {}
    own_tags = [tag for tag in heir.tags if _note(f"tag {tag}", old) not in notes]
    if own_tags != heir.tags:
        values["tags"] = own_tags
    for name, default in {"pinned": False, **OWN_FIELDS[heir.kind]}.items():
        if _note(name, old) in notes and getattr(heir, name) == getattr(old, name):
            values[name] = default
    return values
