"""What `cortex hook` tells the daemon. It builds this JSON by hand, as it loads no pydantic."""

from typing import Literal

from pydantic import Field

from cortex_memory.protocol.conversations import SESSION_ID
from cortex_memory.protocol.drafts import EpisodeIn
from cortex_memory.protocol.items import Entry
from cortex_memory.protocol.wire import Name, Reply, Request

Event = Literal["start", "compacted", "subagent", "prompt", "read", "edit", "commit", "checkpoint", "end"]


class HookIn(Request):
    event: Event
    session: str = Field(pattern=SESSION_ID)
    subagent: Name = ""
    subject: Name = Field(default="", description="The file, the commit's sha or the kind of subagent.")
    prompt: str = Field(default="", description="Searched for, and not stored.")
    agent: Name | None = None
    branch: Name | None = None
    worktree: Name | None = None
    checkpoint: EpisodeIn | None = None
    budget: int = Field(default=6000, ge=0, le=1_000_000, description="Tokens between two compactions.")


class HookOut(Reply):
    text: str = Field(default="", description="Fenced, for the agent's context. Often empty.")
    items: list[Entry] = Field(default=[], description="What the text shows.")
