"""Named tokens, the audit log and projects on the wire."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from cortex_memory.protocol.search import Hit
from cortex_memory.protocol.wire import PROJECT_NAME, Count, Name, Reply, Request

Handle = Annotated[str, Field(pattern=PROJECT_NAME)]


class TokenIn(Request):
    name: Handle
    projects: list[Handle | Literal["*"]] = Field(min_length=1, description="`*` is all but _personal.")
    writes: bool = False


class Scope(Reply):
    name: str
    projects: list[str]
    writes: bool

    def __str__(self) -> str:
        return f"{'reads and writes' if self.writes else 'reads'} {', '.join(self.projects)}"


class Token(Scope):
    created_at: datetime
    used_at: datetime | None = Field(description="To the minute.")
    revoked_at: datetime | None


class NewToken(Token):
    token: str = Field(description="Shown this once: only its hash is stored.")


class Tokens(Reply):
    tokens: list[Token]


class AuditIn(Request):
    actor: Name | None = Field(default=None, description="`owner`, or `token:` and a token's name.")
    memory: Name | None = Field(default=None, description="A memory's id.")
    before: Count | None = Field(default=None, description="The `next` of the page before.")
    limit: int = Field(default=50, ge=1, le=1000)


class AuditEntry(Reply):
    seq: int
    at: datetime
    actor: str
    action: str
    memory_id: str | None
    title: str | None = Field(description="The memory's title today.")
    note: str | None


class Audit(Reply):
    entries: list[AuditEntry]
    next: int | None


class ProjectSummary(Reply):
    name: str
    memories: int
    written_at: datetime | None


class Projects(Reply):
    projects: list[ProjectSummary]


class RenameIn(Request):
    to: Handle


class MergeIn(Request):
    into: Handle
    preview: bool = Field(default=False, description="Count, and change nothing.")


class Merged(Reply):
    memories: int = Field(description="How many the merged project has.")
    same_id: int = Field(description="In both projects: the later wording stands, the other is a revision.")
    same_key: int = Field(description="Two memories under one key: one will supersede the other.")
    renumbered: int = Field(default=0, description="Messages that get other numbers. Their citations follow.")


class ProjectHit(Hit):
    project: str


class ProjectHits(Reply):
    hits: list[ProjectHit]
    weak: bool
    notices: list[str]
