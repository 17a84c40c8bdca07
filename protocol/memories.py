"""A stored memory, as routes return it."""

import re
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, computed_field

from cortex_memory.protocol.wire import Reply

Kind = Literal["change", "knowledge", "decision", "feature", "fact", "commitment", "episode"]
Origin = Literal["agent", "user", "import", "model", "hook"]
Retired = Literal["superseded", "archived", "forgotten", "proposed"]
AnchorType = Literal["path", "symbol", "commit", "patch", "entity", "lines"]

# Each kind's own fields, and what they hold when a write leaves them out.
OWN_FIELDS: dict[str, dict[str, Any]] = {
    "change": {"repository": "", "sha": None, "decisions": [], "risks": [], "git_note": None},
    "knowledge": {"category": "note"},
    "decision": {
        "context": "",
        "choice": "",
        "alternatives": [],
        "consequences": "",
        "progress": None,
        "forbid": None,
    },
    "feature": {"progress": "planned", "remaining": []},
    "fact": {"subject": "", "predicate": "", "object": "", "many": False, "ended": False},
    "commitment": {"progress": "open", "due": None},
    "episode": {},
}
NOT_IMPORTED = ("agent", "user", "model", "hook")
WRITTEN = ("agent", "user")  # the origins of what someone chose to write down
FOCUS = "focus"  # the key of the commitment that says what is being worked on
PERSONAL = "_personal"  # the project whose memories join every other project's briefings
_PROSE_FIELDS = (
    "context",
    "choice",
    "alternatives",
    "consequences",
    "forbid",
    "decisions",
    "risks",
    "remaining",
)
MAIN_BRANCHES = ("main", "master", "trunk", "develop")  # what a main line is usually called
# The statuses of a decision that binds nobody. An accepted one has no `progress`, and so is "active".
NOT_IN_FORCE = ("proposed", "rejected", "unclear")
FINISHED = (
    *("done", "shipped", "complete", "completed", "finished", "implemented", "released", "merged", "closed"),
    *("dropped", "cancelled"),
)

# Other spellings of the categories and statuses that Cortex acts on. A write is stored under the usual one.
SPELLINGS = {
    "pattern": ("patterns", "convention", "conventions"),
    "gotcha": ("gotchas", "pitfall", "pitfalls", "trap"),
    "failed_attempt": (
        "failed_attempts",
        "failedattempt",
        "dead_end",
        "dead_ends",
        "deadend",
        "failed_approach",
    ),
    "planned": ("todo", "to_do", "not_started", "backlog"),
    "in_progress": ("wip", "inprogress", "doing", "started", "ongoing", "work_in_progress"),
    "blocked": ("on_hold", "stuck", "waiting", "paused"),
    "dropped": ("canceled", "abandoned", "wontfix", "wont_fix", "wont_do"),
}


def branches_meant(branch: str) -> list[str]:
    """For a filter. Imported history names no branch, written "" here, and is a part of the main line."""
    if branch in MAIN_BRANCHES:
        return [branch, ""]
    return [branch]


def usual_spelling(label: str) -> str:
    for usual, others in SPELLINGS.items():
        if label in others:
            return usual
    return label


def every_spelling(label: str) -> list[str]:
    """For a filter. Older stores hold labels as they were given."""
    return [label, *SPELLINGS.get(label, ())]


def _absent(value: Any) -> bool:
    return value is None


def own(description: str | None = None) -> Any:
    """A field that only some memories have. It is left out of the others' JSON."""
    return Field(default=None, exclude_if=_absent, description=description)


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
    may_replace: list[Rival] | None = own("In the reply to a write: the live notes that are nearest to it.")
    rejected_before: list[Rival] | None = own("In the reply to a decision: rejected ones that are like it.")
    ends: list[Rival] | None = own("In the reply to a fact: the earlier facts that it has ended.")
    masked: list[str] | None = own("In the reply to a write: its fields in which a secret is masked.")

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
    forbid: list[str] | None = own()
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
        found = {}
        for name in _PROSE_FIELDS:
            if value := getattr(self, name):
                found[name] = value if isinstance(value, str) else "\n".join(value)
        return found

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
    masked: int = Field(default=0, description="How many of the stored lines hold a masked secret.")
    refused: list[Refusal] = []


class SetAside(Reply):
    """Parts of memories that a model failed on. They are kept, and found by keyword."""

    job: str = Field(description="embed or extract.")
    reason: str
    parts: int
    memories: list[str] = Field(description="The ids of up to five of them.")


class Status(Reply):
    memories: int
    pending: int = Field(description="Indexing and tuning jobs that are running or ready to run.")
    embedder: str | None = Field(default=None, description="The embedding model, if there is one.")
    unembedded: int = Field(default=0, description="Passages that the embedding model has yet to see.")
    unindexed: int = Field(default=0, description="After an upgrade: memories that search may still miss.")
    busy: list[str] = Field(default=[], description="Every kind of job that is running or ready to run.")
    failing: dict[str, str] = Field(default={}, description="Jobs that wait for a retry, and their errors.")
    set_aside: list[SetAside] = []


def revert_reason(body: str) -> str:
    """A revert's message without the sentence that git put there."""
    return re.sub(r"This reverts commit (?:[0-9a-f]{7,64}+[,\s]*)++\.?", "", body).strip()
