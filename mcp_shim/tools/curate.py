"""Tools that correct and tidy memory. A purge cannot be undone, so it is left to people."""

from typing import Annotated

from cortex_memory.client import operations
from cortex_memory.mcp_shim.call import Call
from cortex_memory.mcp_shim.tool import Tool
from cortex_memory.protocol.limits import KB, clip
from cortex_memory.protocol.render import items, upkeep


def edit_memory(
    call: Call,
    id: str,
    revision: Annotated[int, "The revision that recall showed; 1 if it showed none"],
    title: str | None = None,
    body: str | None = None,
    paths: list[str] | None = None,
) -> str:
    """Correct a memory's wording. If the world has changed instead, write a new one with supersedes."""
    memory = operations.edit(call.workspace, id, revision=revision, title=title, body=body, paths=paths)
    saved = f"Now at revision {memory.revision}: {items.line(memory)}"
    return "\n".join([saved, *upkeep.masked(memory.masked)])


def pin_memory(call: Call, id: str, undo: bool = False) -> str:
    """Put a memory in every briefing. Only for what holds whatever the task is."""
    memory = call.client.act("pin", id, pinned=not undo)
    return f"{'Unpinned' if undo else 'Pinned'}: {items.line(memory)}"


def forget_memory(call: Call, id: str, reason: str, undo: bool = False) -> str:
    """Hide a memory that is wrong or useless, or bring it back with undo."""
    memory = call.client.act("restore" if undo else "forget", id, reason=reason)
    return f"{'Restored' if undo else 'Forgot'}: {items.line(memory)}"


def mark_helpful(call: Call, id: str) -> str:
    """Say that a memory helped with your task. It then ranks a little higher for a while."""
    return f"Marked {call.client.use(id, helpful=True).id} helpful."


def relate(
    call: Call,
    source: str,
    target: str,
    type: Annotated[str, "relates, follows, implements, reverts, contradicts or derived_from"] = "relates",
) -> str:
    """Link two memories by id, so that finding one brings up the other. Read it as: source type target."""
    return f"Linked: {upkeep.link(call.client.relate(source=source, target=target, type=type))}"


def get_links(call: Call, id: str, depth: int = 1) -> str:
    """What a memory is linked to, replaces or was replaced by."""
    return upkeep.neighbourhood(call.client.links(id, depth, limit=30))


def get_conflicts(call: Call) -> str:
    """Pairs of live memories that seem to disagree."""
    return upkeep.conflicts(call.client.conflicts(limit=15))


def resolve_conflict(
    call: Call,
    outdated: Annotated[str, "Id of the memory to retire"],
    current: Annotated[str, "Id of the memory that holds"],
    both_hold: Annotated[bool, "They do not disagree: retire neither"] = False,
) -> str:
    """Settle two memories that seem to disagree."""
    return upkeep.resolved(operations.resolve_conflict(call.client, outdated, current, both_hold))


def reflect(call: Call, dry_run: bool = False) -> str:
    """Group repeats, propose patterns from recurring fixes, archive faded episodes, and list proposals."""
    done = call.client.reflect(dry_run)
    return clip(upkeep.reflection(done, call.client.items(status="proposed").memories), 12 * KB)


def review_proposal(call: Call, id: str, accept: bool) -> str:
    """Accept a proposed pattern, so that get_patterns returns it, or dismiss it for good."""
    memory = operations.decide_proposal(call.client, id, accept)
    return f"{'Accepted' if accept else 'Dismissed'}: {items.line(memory)}"


TOOLS = [
    Tool(edit_memory, writes=True, destroys=True),
    Tool(pin_memory, writes=True),
    Tool(forget_memory, writes=True, destroys=True),
    Tool(mark_helpful, writes=True),
    Tool(relate, writes=True),
    Tool(get_links),
    Tool(get_conflicts),
    Tool(resolve_conflict, writes=True),
    Tool(reflect, writes=True),
    Tool(review_proposal, writes=True),
]
