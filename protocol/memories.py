"""A stored memory, as routes return it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, computed_field

from cortex_memory.protocol.wire import Reply

Kind = Literal["change", "knowledge", "decision", "feature", "fact", "commitment", "episode"]
Origin = Literal["agent", "user", "import", "model", "hook"]
Retired = Literal["superseded", "archived", "forgotten", "proposed"]
AnchorType = Literal["path", "symbol", "commit", "patch", "entity"]

# Each kind's own fields, and what they hold when a write leaves them out.
OWN_FIELDS: dict[str, dict[str, Any]] = {
    "change": {"repository": "", "sha": None, "decisions": [], "risks": [], "git_note": None},
    "knowledge": {"category": "note"},
    "decision": {"context": "", "choice": "", "alternatives": [], "consequences": ""},
    "feature": {"progress": "planned", "remaining": []},
    "fact": {"subject": "", "predicate": "", "object": "", "many": False, "ended": False},
    "commitment": {"progress": "open", "due": None},
    "episode": {},
}
FOCUS = "focus"  # the key of the commitment that says what is being worked on
PERSONAL = "_personal"  # the project whose memories join every other project's briefings
_PROSE_FIELDS = ("context", "choice", "alternatives", "consequences", "decisions", "risks", "remaining")
FINISHED = ("done", "dropped", "shipped", "complete", "completed", "cancelled")


def _absent(value: Any) -> bool:
    return value is None


def own() -> Any:
    """A field that only some kinds have. It is left out of the others' JSON."""
    return Field(default=None, exclude_if=_absent)


class Rival(Reply):
    id: str
    title: str


class Memory(Reply):
    id: str
    kind: Kind
    key: str
    title: str
    body: str = ""
    paths: list[str] = []
    tags: list[str] = []
    retired: Retired | None = Field(default=None, description="Null while the memory is live.")
    pinned: bool = False
    author: str | None = None
    agent: str | None = None
    origin: Origin = "agent"
    branch: str | None = None
    session: str | None = None
    revision: int = 1
    at: datetime
    updated_at: datetime
    valid_to: datetime | None = None
    superseded_by: str | None = None
    may_replace: list[Rival] | None = own()  # only in the reply to a write

    repository: str | None = own()
    sha: str | None = own()
    decisions: list[str] | None = own()
    risks: list[str] | None = own()
    git_note: str | None = own()
    diff: str | None = own()  # only where one memory is asked for
    category: str | None = own()
    context: str | None = own()
    choice: str | None = own()
    alternatives: list[str] | None = own()
    consequences: str | None = own()
    progress: str | None = own()
    remaining: list[str] | None = own()
    subject: str | None = own()
    predicate: str | None = own()
    object: str | None = own()
    many: bool | None = own()
    ended: bool | None = own()
    due: datetime | None = own()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> str:
        return self.retired or self.progress or "active"

    @computed_field(exclude_if=_absent)  # type: ignore[prop-decorator]
    @property
    def what(self) -> str | None:
        return self.title if self.kind == "change" else None

    @computed_field(exclude_if=_absent)  # type: ignore[prop-decorator]
    @property
    def why(self) -> str | None:
        return self.body if self.kind == "change" else None

    @computed_field(exclude_if=_absent)  # type: ignore[prop-decorator]
    @property
    def files(self) -> list[str] | None:
        return self.paths if self.kind == "change" else None

    @property
    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OWN_FIELDS[self.kind]}

    @property
    def prose(self) -> dict[str, str]:
        """The kind's own fields that hold words, by name. Empty ones are left out."""
        values = {name: getattr(self, name) for name in _PROSE_FIELDS}
        return {name: v if isinstance(v, str) else "\n".join(v) for name, v in values.items() if v}

    @property
    def text(self) -> str:
        """Everything that the memory says, but for its title and diff."""
        return "\n".join(filter(None, (self.body, *self.prose.values())))


class Memories(Reply):
    memories: list[Memory]
    next: str | None = Field(default=None, description="Pass it as `before` for the next page.")


class Revision(Reply):
    """An earlier wording."""

    revision: int
    title: str
    body: str
    fields: dict[str, Any]
    paths: list[str]
    tags: list[str]
    author: str | None
    agent: str | None
    written_at: datetime


class Revisions(Reply):
    revisions: list[Revision]


class Refusal(Reply):
    line: int
    reason: str


class Imported(Reply):
    stored: int = 0
    refused: list[Refusal] = []


class Status(Reply):
    memories: int
    pending: int = Field(description="Indexing and tuning jobs that are running or ready to run.")
    embedder: str | None = Field(default=None, description="The embedding model, if there is one.")
    unembedded: int = Field(default=0, description="Passages that the embedding model has yet to see.")
    busy: list[str] = Field(default=[], description="Every kind of job that is running or ready to run.")
    failing: dict[str, str] = Field(default={}, description="Jobs that wait for a retry, and their errors.")
