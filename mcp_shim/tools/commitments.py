"""Promises, the current focus, and the user's own preferences."""

from dataclasses import replace
from typing import Annotated

from cortex_memory.client import operations, remembering
from cortex_memory.client.workspace import Workspace
from cortex_memory.mcp_shim.call import Call
from cortex_memory.mcp_shim.tool import Tool
from cortex_memory.protocol.limits import KB, clip
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.render import items, upkeep


def add_commitment(
    call: Call,
    title: Annotated[str, "What is promised, in one line"],
    body: str | None = None,
    due: Annotated[str | None, "An ISO date or time"] = None,
    paths: Annotated[list[str] | None, "Bring it up when these files or folders are next worked on"] = None,
) -> str:
    """Record a promise to do something later. It comes up in briefings until it is closed."""
    return call.write("commitment", title=title, body=body, due=due, paths=paths)


def close_commitment(call: Call, id: str, dropped: Annotated[bool, "It will not be done"] = False) -> str:
    """Mark a commitment as done. The id `focus` ends the current focus."""
    return items.line(operations.close_commitment(call.client, id, dropped))


def list_commitments(call: Call) -> str:
    """The current focus and the open commitments, soonest due first."""
    return clip(upkeep.commitments(operations.commitments(call.client)), 12 * KB)


def set_focus(call: Call, focus: str) -> str:
    """Say what is being worked on now, for the next session. It replaces the earlier focus."""
    return call.write("commitment", **remembering.focus(focus))


def add_preference(
    call: Call, preference: str, supersedes: Annotated[str | None, "Id of the preference it replaces"] = None
) -> str:
    """Record how the user likes to work, when they say so. It joins the briefings of all their projects."""
    with Workspace.open(call.workspace.cwd, project=PERSONAL, settings=call.client.settings) as personal:
        fields = remembering.titled(preference) | {"category": "preference", "supersedes": supersedes}
        return replace(call, workspace=personal).write("knowledge", session=None, **fields)


TOOLS = [
    Tool(add_commitment, writes=True),
    Tool(close_commitment, writes=True),
    Tool(list_commitments),
    Tool(set_focus, writes=True),
    Tool(add_preference, writes=True),
]
