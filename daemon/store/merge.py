"""What a draft makes of the memory that it revises. Pure: nothing here touches the store."""

import hashlib
import secrets
from datetime import datetime
from typing import Any

from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import AnyDraft
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.memories import OWN_FIELDS, Memory

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_AGENTS_TEXT = {"title", "body", "decisions", "risks", "origin"}


def new_id() -> str:
    return _spelt(secrets.randbits(55))


def commit_id(project: str, sha: str) -> str:
    """Every clone of a project gives a commit the same id, so that teammates mean the same by it."""
    return _spelt(int.from_bytes(hashlib.sha256(f"{project} {sha}".encode()).digest()[:7]))


def _spelt(bits: int) -> str:
    return "m_" + "".join(_ALPHABET[bits >> shift & 31] for shift in range(0, 55, 5))


def created(draft: AnyDraft, now: datetime, id: str | None = None) -> Memory:
    id, values = id or new_id(), draft.values()
    if "title" not in values:
        raise Invalid("what: must not be blank. Say what changed.")
    blank = {"id": id, "kind": draft.kind, "key": draft.key or id, "at": now, "updated_at": now}
    diff = {"diff": ""} if draft.kind == "change" else {}
    return Memory(**blank | diff | OWN_FIELDS[draft.kind] | values)


def revised(current: Memory, draft: AnyDraft, now: datetime) -> Memory:
    values = draft.values()
    if draft.origin == "import":
        if current.origin != "import":
            values = {name: v for name, v in blanks(current, values).items() if name not in _AGENTS_TEXT}
    elif current.retired in ("archived", "forgotten"):
        # A write that succeeds can be found. A commit that has a successor goes back among the history.
        values["retired"] = "superseded" if current.superseded_by else None
    return amended(current, values, now)


def blanks(memory: Memory, values: dict[str, Any]) -> dict[str, Any]:
    """Those of `values` for which the memory has none."""
    return {name: value for name, value in values.items() if not getattr(memory, name)}


def require_room(memory: Memory, before: Memory) -> None:
    """Two writes to one key can add up to more than either may carry. One that shortens is always taken."""
    size = limits.size(memory.title + memory.text)
    if size > limits.size(before.title + before.text):
        fix = f"That counts what {before.id} keeps from earlier writes. Shorten it or split it."
        limits.require_within(size, limits.MEMORY_BYTES, "The text of a memory", fix)


def amended(current: Memory, values: dict[str, Any], now: datetime) -> Memory:
    """`current` itself if `values` change nothing. Other words make a new revision."""
    if all(getattr(current, name) == value for name, value in values.items()):
        return current
    memory = current.model_copy(update=values)
    if wording(memory) != wording(current):
        memory = memory.model_copy(update={"revision": current.revision + 1, "updated_at": now})
    return memory


def wording(memory: Memory) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in ("title", "body", "fields", "paths", "tags")}
