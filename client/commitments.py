"""Listing and closing commitments."""

from datetime import UTC, datetime
from typing import Any

from cortex_memory.client.api import Cortex
from cortex_memory.client.remembering import titled
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.facts import commitment_line
from cortex_memory.protocol.memories import FINISHED, FOCUS, Memories, Memory


def listing(client: Cortex, closed_too: bool = False) -> Memories:
    """The focus, then by due date."""
    found: list[Memory] = []
    before = None
    while True:
        page = client.memories(kind=["commitment"], limit=500, before=before)
        found += [memory for memory in page.memories if closed_too or memory.status not in FINISHED]
        if not (before := page.next):
            break
    found.sort(key=lambda m: (m.status in FINISHED, m.key != FOCUS, not m.due, m.due or m.at))
    return Memories(memories=found)


def as_text(found: Memories) -> str:
    now = datetime.now(UTC)
    return "\n".join(commitment_line(memory, now) for memory in found.memories) or "No commitment is open."


def close(client: Cortex, ref: str, dropped: bool = False) -> Memory:
    memory = client.memory(ref)
    if memory.kind != "commitment" or memory.retired:
        raise Invalid(f"{memory.id} is not a live commitment. `cortex commitments list` shows them.")
    status = "dropped" if dropped else "done"
    return client.write("commitment", key=memory.key, title=memory.title, origin=memory.origin, status=status)


def focus(text: str) -> dict[str, Any]:
    """The fields of a write that makes `text` the focus. Earlier ones become its revisions."""
    return {"key": FOCUS, "status": "open", "at": datetime.now(UTC), **titled(text)}
