"""Sharing through git, on the wire. The daemon makes and merges records, and a client carries them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from cortex_memory.protocol import limits
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Kind, Memory, own
from cortex_memory.protocol.wire import Filled, Name, Reply, Request

DEFAULT_REF = "refs/cortex/memory"
MARK_FILE = ".cortex-sharing.yml"
BATCH_BYTES = 2 * limits.KB * limits.KB  # of one file in the ref, and so of one record
LINES_AT_ONCE = 500

Action = Literal["accept", "dismiss", "undo"]


class Sender(Request):
    """What the daemon needs to turn this machine's writes into records."""

    name: Annotated[Filled, Field(max_length=200)]
    folders: dict[Name, Name] = Field(default={}, description="Absolute paths, and what stands for each.")


class OutgoingIn(Request):
    sender: Sender
    preview: bool = Field(default=False, description="Store nothing.")


class OutgoingRecord(Reply):
    line: str
    needs: list[str] = Field(description="Commits that must have been pushed first.")
    is_aside: bool = Field(description="It only names one more commit that stands for a change.")


class OutgoingMemory(Reply):
    id: str
    kind: Kind
    title: str
    records: list[OutgoingRecord]


class Outgoing(Reply):
    tip: str | None = Field(description="The commit of the ref that was last received.")
    memories: list[OutgoingMemory]
    purges: dict[str, str] = Field(
        description="By memory, the record of a purge that the ref has yet to see."
    )
    lost: int = Field(description="Memories with records that have left the ref without a purge.")
    shared: int | None = Field(default=None, description="In a preview: memories that were shared before.")
    notices: list[str] = []


class ArrivalsIn(BaseModel):
    """No `Request`: a line is known by the digest of its bytes, and is checked and redacted as a record."""

    model_config = ConfigDict(extra="forbid")

    sender: Sender
    lines: list[str] = Field(default=[], max_length=LINES_AT_ONCE)
    anew: bool = Field(default=False, description="This starts a reading of the whole ref.")
    tip: str | None = Field(default=None, pattern="^[0-9a-f]{40}$", description="Given with the last lines.")


class Arrived(Reply):
    changed: list[str] = Field(default=[], description="The memories that are new or different.")
    purged: list[str] = []
    refused: list[str] = Field(default=[], description="Why each line that is no record was left out.")


class Offer(Reply):
    """Something from a teammate that takes effect only if a person here accepts it."""

    id: str
    type: Literal["rule", "pin", "edit"]
    memory: Item
    by: str
    at: datetime
    accepted: bool | None = Field(description="Null while it waits.")
    other: Memory | None = own("For an edit: the wording that lost to a concurrent one.")


class Offers(Reply):
    offers: list[Offer] = []
    total: int = 0


class UnacceptedIn(Request):
    memories: list[Name] = Field(max_length=1000)
    commits: list[Name] = Field(max_length=1000)


class Unaccepted(Reply):
    memories: list[str] = Field(description="Those that came from teammates, and nobody here has accepted.")
    fixes: list[str] = Field(description="The commits whose own message says that they are a fix.")


class DecideIn(Request):
    id: Name = Field(description="An offer's id, or that of a memory which has only one.")
    action: Action


class Exchanged(Arrived):
    """What one sync did."""

    remote: str
    publishing: bool = False
    reached: bool = False
    has_ref: bool = Field(default=False, description="The remote had the ref when the sync began.")
    sent: int = 0
    erased: int = Field(default=0, description="Purged memories that were taken out of the ref.")
    held: int = Field(default=0, description="Memories that wait for their commits to be pushed.")
    offers: int = 0
    notices: list[str] = []
    failure: str | None = Field(default=None, description="What waiting will not mend.")


class Standing(Reply):
    """How sharing stands in a clone."""

    remote: str
    ref: str
    publishing: bool
    has_ref: bool = Field(description="The last sync found the ref.")
    unsent: int = Field(description="Memories and purges that have yet to go, with those that are held.")
    held: int
    offers: int
    notices: list[str] = []
