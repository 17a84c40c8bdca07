"""What a write sends: one model per kind of memory."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from cortex_memory.protocol import limits
from cortex_memory.protocol.memories import AnchorType, Origin
from cortex_memory.protocol.wire import Filled, Instant, Lines, Name, Paths, Request

_SPELLINGS = {"patterns": "pattern", "gotchas": "gotcha", "failed_attempts": "failed_attempt"}


def _label(text: str) -> str:
    """`Failed attempts`, `failed-attempt` and `failed_attempt` are one label."""
    label = re.sub(r"[\s-]+", "_", text.strip().lower())
    if not re.fullmatch(r"\w{1,40}", label):
        raise ValueError("give one short label, such as gotcha or in_progress")
    return _SPELLINGS.get(label, label)


def _joined(value: Any) -> Any:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


Label = Annotated[str, AfterValidator(_label)]
Prose = Annotated[str, BeforeValidator(_joined)]
Sha = Annotated[str, Field(pattern=r"^[\w.-]{1,64}$"), AfterValidator(str.lower)]


class AnchorIn(Request):
    type: AnchorType
    value: Name
    detail: Name | None = Field(default=None, description="For a path, its blob hash when written.")


class Draft(Request):
    """A write. On a second write with the same key, fields that are left out keep their values."""

    text_name = "The text of a memory"

    at: Instant | None = Field(default=None, description="When it happened; now, if left out.")
    tags: list[Name] = []
    author: Name | None = None
    agent: Name | None = Field(default=None, description="The program that wrote it, such as claude-code.")
    origin: Origin = "agent"
    branch: Name | None = None
    session: Name | None = Field(default=None, description="The conversation that it came from.")
    pinned: bool = False
    anchors: list[AnchorIn] = []
    supersedes: Name | None = Field(default=None, description="The id of a memory that this one retires.")
    request_id: Name | None = Field(default=None, description="A write with a known id is not made again.")

    def values(self) -> dict[str, Any]:
        """The attributes of the memory that this write sets."""
        given = self.model_fields_set - {"anchors", "supersedes", "request_id"}
        return {name: getattr(self, name) for name in given} | {"origin": self.origin}


class ChangeIn(Draft):
    kind: Literal["change"] = "change"
    repository: Name = Field(description="A label.")
    sha: Sha | None = Field(default=None, description="Required, unless there is no commit and a request_id.")
    what: Filled
    why: str = ""
    decisions: Lines = []
    risks: Lines = []
    files: Paths = []
    diff: str = ""
    git_note: Name | None = Field(default=None, description="Why git data is missing, if it is.")

    @property
    def key(self) -> str | None:
        return self.sha

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        diff = data.get("diff")
        if not isinstance(diff, str) or limits.size(diff) <= limits.DIFF_BYTES:
            return data
        # Whole lines only: half of a secret would no longer be recognised as one.
        kept = "".join(limits.clip(diff, limits.DIFF_BYTES - 100, "").rpartition("\n")[:2])
        left_out = limits.size(diff) - limits.size(kept)
        return data | {"diff": f"{kept}[diff cut at 64 KB: {left_out} more bytes left out]\n"}

    @model_validator(mode="after")
    def _identified(self) -> Self:
        if not self.sha and not self.request_id:
            raise ValueError("sha is required: give the commit's hash")
        return self

    def values(self) -> dict[str, Any]:
        names = {"what": "title", "why": "body", "files": "paths"}
        return {names.get(name, name): value for name, value in super().values().items() if value}


class NoteIn(Draft):
    """Any memory but a change."""

    key: Name | None = Field(default=None, description="A second write with this key revises the first.")
    title: Filled
    body: str = ""
    paths: Paths = []

    def values(self) -> dict[str, Any]:
        values = super().values()
        values.pop("key", None)
        return {"progress" if name == "status" else name: value for name, value in values.items()}


class KnowledgeIn(NoteIn):
    kind: Literal["knowledge"] = "knowledge"
    category: Label = Field(default="note", description="pattern, gotcha, failed_attempt, or your own.")


class DecisionIn(NoteIn):
    kind: Literal["decision"] = "decision"
    context: Prose = ""
    choice: Prose = ""
    alternatives: Lines = []
    consequences: Prose = ""


class FeatureIn(NoteIn):
    kind: Literal["feature"] = "feature"
    status: Label = Field(default="planned", description="planned, in_progress, blocked, done or dropped.")
    remaining: Lines = []


class EpisodeIn(NoteIn):
    kind: Literal["episode"] = "episode"


AnyDraft = ChangeIn | KnowledgeIn | DecisionIn | FeatureIn | EpisodeIn
MemoryIn = Annotated[AnyDraft, Field(discriminator="kind")]
DRAFTS: TypeAdapter[AnyDraft] = TypeAdapter(MemoryIn)
