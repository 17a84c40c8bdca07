"""How a client tells the daemon what git did, and learns what memories are anchored to."""

from datetime import datetime

from pydantic import Field

from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import Sha
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.wire import Name, Paths, Reply, Request

DOCS_AGENT = "docs"  # the `agent` of what was read from a repository's documents


class Bulk(Request):
    text_limit = limits.REQUEST_BYTES
    text_name = "The request"


class CommitsIn(Bulk):
    commits: list[Sha]


class CommitsOut(Reply):
    commits: list[str]


class TrailsIn(Bulk):
    """Asks for the memories that have one of these ids, or are live and have one of these anchors."""

    ids: list[Name] = []
    commits: list[Sha] = []
    marks: list[Name] = []
    reasoned: bool = Field(default=False, description="Leave out commits that only have their message.")


class Trail(Reply):
    """A memory and what ties it to the code."""

    memory: Item
    commits: list[str] = Field(description="Every commit that has stood for it; its own comes first.")
    marks: list[str] = Field(description="Patch ids, and other hashes that survive a rewrite.")
    blobs: dict[str, str] = Field(description="For a path, its blob hash when the memory was written.")
    symbols: list[str]


class Trails(Reply):
    trails: list[Trail]
    renames: list[tuple[str, str]] = Field(description="With `ids`: each later renaming of their paths.")


class Move(Bulk):
    """More commits and marks for a memory. With `sha`, that commit has taken the place of its own."""

    id: Name
    commits: list[Sha] = []
    marks: list[Name] = []
    sha: Sha | None = None
    files: Paths = []
    diff: str = Field(default="", max_length=2 * limits.DIFF_BYTES)


class FollowIn(Bulk):
    moves: list[Move] = []
    renames: list[tuple[Name, Name]] = Field(default=[], description="An old path and its new name.")
    reverts: list[tuple[Sha, Sha]] = Field(default=[], description="A commit and the one that it reverts.")


class ClaimIn(Request):
    """Says that someone is working on files. It is advisory, and repeating it renews it."""

    holder: Name = Field(min_length=1, description="A session id, or any name that stays the same.")
    paths: Paths = Field(default=[], max_length=500)
    agent: Name | None = None
    branch: Name | None = None
    worktree: Name | None = None
    machine: Name | None = Field(
        default=None, description="The host name of the machine that has `worktree`."
    )
    minutes: int = Field(
        default=30, ge=0, le=1440, description="0 releases the paths, or all if none is given."
    )


class Claim(Reply):
    holder: str
    path: str
    agent: str | None
    branch: str | None
    worktree: str | None
    machine: str | None = None
    at: datetime
    expires_at: datetime


class Claims(Reply):
    claims: list[Claim]


class CautionsIn(Bulk):
    paths: Paths


class Attempt(Reply):
    """Something that was tried and did not stay."""

    memory: Item
    revert: Memory | None = None


class Cautions(Reply):
    """What is recorded about some files, under their present and earlier names, newest first."""

    decisions: list[Item] = []
    risks: list[Item] = []
    attempts: list[Attempt] = []
    more: int = Field(default=0, description="How many older ones are left out.")

    @property
    def cautions(self) -> list[Item]:
        return [*self.decisions, *self.risks, *(attempt.memory for attempt in self.attempts)]


class DocumentsIn(Bulk):
    """Which imported documents still stand. The others are superseded, and come back if they return."""

    keys: dict[Name, list[Name]] = Field(description="By file.")
    only: Paths | None = Field(default=None, description="The files that were looked at, if not all were.")
    unread: Paths = Field(default=[], description="Files that could not be read. What they said is kept.")


class CoverageIn(Request):
    under: Name = Field(default="", description="Only the files in this folder.")
    limit: int = Field(default=300, ge=1, le=2000)


class FileCoverage(Reply):
    path: str
    changes: int
    reasons: int = Field(description="Changes to it that give a reason, and notes about it.")
    earlier: list[str] = Field(default=[], description="The names that it had before.")
    fixes: int = Field(default=0, description="Guarded fixes that still have lines in it.")
    rules: int = Field(default=0, description="Rules that name it, or a folder above it.")


class Coverage(Reply):
    changes: int = Field(description="How many changes were counted.")
    files: list[FileCoverage] = Field(description="Most changed first.")
    more: int = Field(default=0, description="How many other files were left out.")
