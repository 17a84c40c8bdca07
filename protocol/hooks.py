"""What `cortex hook` tells the daemon. It builds this JSON by hand, as it loads no pydantic."""

from typing import Literal

from pydantic import Field

from cortex_memory.protocol.conversations import SESSION_ID
from cortex_memory.protocol.drafts import EpisodeIn, Sha
from cortex_memory.protocol.guard import Finding, Spotted, Ties
from cortex_memory.protocol.items import Entry, Label
from cortex_memory.protocol.wire import Name, Reply, Request

Event = Literal[
    "start", "compacted", "subagent", "prompt", "read", "edit", "commit", "stop", "checkpoint", "end"
]


class CheckoutMarks(Request):
    checkout: Label | None = None
    checkout_detail: str | None = None
    checkout_commit: str | None = None
    place: str | None = None


class Seen(Request):
    """What a checkout says about the entries that were offered."""

    marks: dict[Name, CheckoutMarks] = {}
    leave_out: list[str] = Field(default=[], description="Ids of memories, and titles of remarks.")


class HookIn(Request):
    event: Event
    session: str = Field(pattern=SESSION_ID)
    subagent: Name = ""
    subject: Name = Field(default="", description="The file, the commit's sha or the kind of subagent.")
    paths: list[Name] = Field(default=[], max_length=500, description="Every file, if there are several.")
    partial: bool = Field(default=False, description="Only some lines were read.")
    prompt: str = Field(default="", description="Searched for, and not stored.")
    agent: Name | None = None
    branch: Name | None = None
    worktree: Name | None = None
    machine: Name | None = None
    checkpoint: EpisodeIn | None = None
    budget: int = Field(default=6000, ge=0, le=1_000_000, description="Tokens between two compactions.")

    head: Sha | None = Field(default=None, description="HEAD or, for a commit, its parent.")
    checked: list[Name] = Field(default=[], description="The files that the guard has held against `head`.")
    unchecked: int = Field(default=0, ge=0, description="How many more there were than a hook reads.")
    findings: list[Spotted] = Field(default=[], max_length=100, description="All that it found in them.")

    sees_checkout: bool = Field(default=False, description="If so, the first reply may only ask for `seen`.")
    seen: Seen | None = None

    @property
    def files(self) -> list[str]:
        if self.event not in ("read", "edit"):
            return []
        return self.paths or ([self.subject] if self.subject else [])


class HookOut(Reply):
    text: str = Field(default="", description="Fenced, for the agent's context. Often empty.")
    items: list[Entry] = Field(default=[], description="What the text shows or, with `ties`, may show.")
    findings: list[Finding] = Field(default=[], description="Those that the text tells of.")
    ties: Ties | None = Field(default=None, description="Asks for the same request again, with `seen`.")
    knows_head: bool = Field(default=True, description="At a start: whether the guard knows all history.")
