"""Correcting, linking and tidying memories, on the wire."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from cortex_memory.protocol.drafts import AnchorIn
from cortex_memory.protocol.facts import Merge
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.sharing import Offers
from cortex_memory.protocol.wire import Filled, Instant, Name, Paths, Reply, Request

LinkType = Literal["follows", "reverts", "implements", "contradicts", "derived_from", "relates"]
SHORTEST_PURGED = 6


class EditIn(Request):
    """What is left out keeps its value."""

    text_name = "The text of a memory"

    revision: int = Field(
        description="The revision that was read. If there is a later one, nothing is saved."
    )
    title: Filled | None = None
    body: str | None = None
    paths: Paths | None = None
    anchors: list[AnchorIn] = []
    tags: list[Name] | None = None
    fields: dict[str, Any] = Field(default={}, description="The kind's own fields, as a write names them.")

    @classmethod
    def refuses_credentials(cls, data: dict[str, Any]) -> bool:
        return True


def editable(memory: Memory) -> dict[str, Any]:
    """The kind's own fields, as a write names them, without those that come from git."""
    own = {"status" if name == "progress" else name: value for name, value in memory.fields.items()}
    if memory.kind == "decision":
        own["status"] = memory.progress or "accepted"
    return {name: value for name, value in own.items() if name not in ("repository", "sha", "git_note")}


class PinIn(Request):
    pinned: bool = True


class ReasonIn(Request):
    reason: Name | None = Field(default=None, description="Kept in the audit log.")


class SupersedeIn(ReasonIn):
    by: Name = Field(description="The memory that replaces this one.")


class SupersedeAllIn(SupersedeIn):
    old: list[Name] = Field(min_length=1, max_length=100, description="The memories that no longer hold.")
    undo: bool = Field(default=False, description="Bring them back instead.")


class Superseded(Reply):
    old: list[Memory]
    by: Memory


class UseIn(Request):
    helpful: bool = Field(default=False, description="It helped; otherwise it was only opened.")


class Activation(Reply):
    id: str
    activation: float = Field(description="From 0 to 1: how often and how lately the memory was used.")


class PurgeIn(ReasonIn):
    never_stored = frozenset({"text"})  # it may be a secret that an earlier release did not know for one

    ids: list[Name] = Field(default=[], max_length=1000)
    text: Name | None = Field(default=None, description="Purge every memory and message that holds this.")
    dry_run: bool = Field(
        default=False, description="Only report. The same purge is then refused if it would touch more."
    )
    spooled: list[Name] = Field(
        default=[], description="Names of writes in the caller's spool that it reaches."
    )

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.ids and self.text is None:
            raise ValueError("give ids, text, or both")
        if self.text is not None and len(self.text.strip()) < SHORTEST_PURGED:
            raise ValueError(f"give text of at least {SHORTEST_PURGED} characters, or ids")
        if self.text and "[REDACTED" in self.text:
            raise ValueError("[REDACTED] stands for a secret that was never stored. Give text without it")
        return self


class SpooledWrite(Reply):
    file: str
    title: str
    deleted: bool = Field(description="If not, it only loses the words.")


class Purged(Reply):
    dry_run: bool
    ids: list[str]
    messages: int = Field(description="Messages of conversations that were blanked or had words removed.")
    episodes: list[str] = Field(
        default=[], description="Episodes of conversations that lost words, and stay."
    )
    others: dict[str, int] = Field(default={}, description="By table, other rows that went or lost words.")
    spooled: list[SpooledWrite] = []
    shared: list[str] = Field(default=[], description="Lines that others may say too. They stay elsewhere.")
    quoted_by: list[str] = Field(description="Other memories that hold some of the words, and were kept.")
    backups: list[str] = Field(description="Backups that were taken while the text was stored.")
    notices: list[str] = []


class Link(Reply):
    source: str
    target: str
    type: LinkType


class LinkIn(Request):
    source: Name
    target: Name
    type: LinkType = "relates"
    remove: bool = False


class Neighbourhood(Reply):
    memories: list[Item] = Field(description="The one asked for, then the others, nearest first.")
    links: list[Link]
    more: bool = Field(description="True if neighbours were left out.")


class Disagreement(Reply):
    older: Item
    newer: Item


class Conflicts(Reply):
    conflicts: list[Disagreement]
    total: int


class DismissIn(Request):
    older: Name
    newer: Name


class ReflectIn(Request):
    dry_run: bool = False
    now: Instant | None = Field(default=None, description="The instant that ages count from.")


class Tidying(Reply):
    action: Literal["grouped", "proposed", "linked", "archived"]
    title: str
    sources: list[str]
    id: str | None = Field(default=None, description="The proposed pattern, once it is stored.")


class Reflection(Reply):
    dry_run: bool
    findings: list[Tidying]
    notices: list[str] = Field(default=[], description="What was not read, or not yet proposed.")


class Inbox(Reply):
    """What waits for a person."""

    conflicts: Conflicts
    proposals: list[Item]
    merges: list[Merge]
    offers: Offers = Field(default=Offers(), description="What came from teammates.")
