"""What a write sends: one model per kind of memory."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator

from cortex_memory.protocol import limits, places
from cortex_memory.protocol.memories import NOT_IN_FORCE, AnchorType, Origin, usual_spelling
from cortex_memory.protocol.redaction import MASK, clean, holds_credential
from cortex_memory.protocol.redaction.files import without_secret_files
from cortex_memory.protocol.wire import Filled, Instant, Lines, Name, Paths, Request

_NEVER_TEXT = ("at", "due", "category", "status", "origin", "files", "paths", "tags")


def _label(text: str) -> str:
    """`Failed attempts`, `dead-end` and `failed_attempt` are one label."""
    label = re.sub(r"[\s-]+", "_", text.strip().lower())
    if not re.fullmatch(r"\w{1,40}", label):
        raise ValueError("give one short label, such as gotcha or in_progress")
    return usual_spelling(label)


def _decision_status(text: str) -> str:
    status = text.strip().lower()
    status = {"active": "accepted", "approved": "accepted", "draft": "proposed"}.get(status, status)
    if status not in ("accepted", *NOT_IN_FORCE):
        raise ValueError("give accepted, proposed or rejected. To retire a decision, supersede it")
    return status


def _joined(value: Any) -> Any:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _term(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return " ".join(text.split())


def _predicate(text: str) -> str:
    """`lives_in`, `livesIn` and `Lives in` are one predicate."""
    return _term(re.sub(r"[_-]|(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower())


def _forbidden(texts: list[str]) -> list[str]:
    if len(texts) > 100 or any("\n" in text or limits.size(text) > 200 for text in texts):
        raise ValueError("give at most 100 texts, each on one line and of at most 200 bytes")
    return texts


def _deadline(value: Any) -> Any:
    return re.sub(r"^\d{4}-\d\d-\d\d$", r"\g<0>T23:59:59", value) if isinstance(value, str) else value


Deadline = Annotated[Instant, BeforeValidator(_deadline)]
Term = Annotated[Name, AfterValidator(_term)]
Label = Annotated[str, AfterValidator(_label)]
Prose = Annotated[str, BeforeValidator(_joined)]
Sha = Annotated[str, Field(pattern=r"^[\w.-]{1,64}$"), AfterValidator(str.lower)]


class AnchorIn(Request):
    type: AnchorType
    value: Name
    detail: Name | None = Field(
        default=None, description="For a path, its blob hash or SHA:PATH when written."
    )


def split_places(paths: list[str], anchors: list[AnchorIn]) -> tuple[list[str], list[AnchorIn]]:
    """`a.py:10-20` becomes the path `a.py` and an anchor. A path that has an anchor of its own is a file."""
    known = {(anchor.type, anchor.value) for anchor in anchors}
    files, anchors = [], list(anchors)
    for place in paths:
        file, spot = (place, "") if ("path", place) in known else places.split(place)
        files.append(file)
        if spot and ("lines", f"{file}:{spot}") not in known:
            anchors.append(AnchorIn(type="lines", value=f"{file}:{spot}"))
    return list(dict.fromkeys(files)), anchors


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
    written_at: Instant | None = Field(
        default=None,
        description="For a write that has waited: when it was made, by the daemon's clock. "
        "If the memory was changed after that, this write is kept as a revision.",
    )

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Models and shell scripts send "" for what they do not have."""
        return data | {name: None for name in _NEVER_TEXT if data.get(name) == ""}

    @classmethod
    def refuses_credentials(cls, data: dict[str, Any]) -> bool:
        return True

    def values(self) -> dict[str, Any]:
        """The attributes of the memory that this write sets."""
        given = self.model_fields_set - {"anchors", "supersedes", "request_id", "written_at"}
        return {name: getattr(self, name) for name in given} | {"origin": self.origin}


def without_credential_paths(change: dict[str, Any]) -> dict[str, Any]:
    """A commit's fields without the paths that hold a credential, and with a note that says so."""
    files = change.get("files")
    if not isinstance(files, list):
        return change
    kept = [path for path in files if not (isinstance(path, str) and holds_credential(path))]
    if len(kept) == len(files):
        return change
    note = f"Files whose path holds a credential are {MASK} and not listed: {len(files) - len(kept)}."
    return change | {"files": kept, "git_note": note}


class ChangeIn(Draft):
    kind: Literal["change"] = "change"
    repository: Name = Field(description="A label.")
    sha: Sha | None = Field(default=None, description="Required, unless there is no commit and a request_id.")
    what: str = Field(description="May be empty only in a second post, which keeps the first one's.")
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
        data = super().prepare(data)
        if data.get("origin") == "import":
            data = without_credential_paths(data)
        diff = data.get("diff")
        if not isinstance(diff, str) or limits.size(diff) <= limits.DIFF_BYTES:
            return data
        diff = without_secret_files(diff)  # first, so that they take no room from the others
        if limits.size(diff) <= limits.DIFF_BYTES:
            return data | {"diff": diff}
        # Whole lines only: half of a secret would no longer be recognised as one.
        kept = "".join(limits.clip(diff, limits.DIFF_BYTES - 100, "").rpartition("\n")[:2])
        left_out = limits.size(diff) - limits.size(kept)
        return data | {"diff": f"{kept}[diff cut at 64 KB: {left_out} more bytes left out]\n"}

    @classmethod
    def refuses_credentials(cls, data: dict[str, Any]) -> bool:
        return data.get("origin") != "import"  # history cannot be corrected, and must not be lost

    @model_validator(mode="after")
    def _identified(self) -> Self:
        if not self.sha and not self.request_id:
            raise ValueError("sha is required: give the commit's hash")
        return self

    def values(self) -> dict[str, Any]:
        names = {"what": "title", "why": "body", "files": "paths"}
        values = {}
        for name, value in super().values().items():
            if value and str(value).strip():  # an empty field keeps what an earlier post gave it
                values[names.get(name, name)] = value
        return values


class NoteIn(Draft):
    """Any memory but a change."""

    key: Name | None = Field(default=None, description="A second write with this key revises the first.")
    title: Filled
    body: str = ""
    paths: Paths = Field(default=[], description="Folders, FILE, FILE:FIRST-LAST or FILE:SYMBOL.")

    @model_validator(mode="after")
    def _placed(self) -> Self:
        if self.paths:
            self.paths, self.anchors = split_places(self.paths, self.anchors)
        return self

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
    forbid: Annotated[Lines, AfterValidator(_forbidden)] = Field(
        default=[], description="Literal texts that new code under `paths` must not hold."
    )
    status: Annotated[str, AfterValidator(_decision_status)] = Field(
        default="accepted", description="accepted, proposed (it binds nobody) or rejected (a dead end)."
    )

    def values(self) -> dict[str, Any]:
        values = super().values()
        if values.get("progress") == "accepted":
            values["progress"] = None
        return values


class FeatureIn(NoteIn):
    kind: Literal["feature"] = "feature"
    status: Label = Field(default="planned", description="planned, in_progress, blocked, done or dropped.")
    remaining: Lines = []


class EpisodeIn(NoteIn):
    kind: Literal["episode"] = "episode"


class FactIn(NoteIn):
    """Something that holds from `at` until a later fact ends it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: Literal["fact"] = "fact"
    title: str = Field(default="", description="Subject, predicate and object, if left out.")
    subject: Term
    predicate: Annotated[Name, AfterValidator(_predicate)]
    object: Term
    many: bool = Field(default=False, description="Other objects may hold at the same time.")
    ended: bool = Field(default=False, description="This stopped being true at `at`.")

    @model_validator(mode="after")
    def _stated(self) -> Self:
        if self.at and self.at > datetime.now(UTC) + timedelta(days=1):
            raise ValueError(
                "at is in the future. A fact says what holds already; write a plan as a commitment"
            )
        # Only its predicate shows that the object of "db, password, hunter2" is a secret.
        label = f"{self.predicate.replace(' ', '_')}="
        if (secretless := clean(label + self.object)) != label + self.object:
            self.title = self.title.replace(self.object, secretless.removeprefix(label))
            self.body = self.body.replace(self.object, secretless.removeprefix(label))
            self.object = secretless.removeprefix(label)
        return self

    def values(self) -> dict[str, Any]:
        stated = f"{self.subject} {self.predicate} {self.object}"
        if self.ended:
            stated = f"No longer true: {stated}"
        return super().values() | {"title": self.title.strip() or stated, "ended": self.ended}


class CommitmentIn(NoteIn):
    """A promise. With `paths`, it comes up when they are next worked on. The key `focus` is the focus."""

    kind: Literal["commitment"] = "commitment"
    status: Label = Field(default="open", description="open, done or dropped.")
    due: Deadline | None = Field(default=None, description="A date means the end of that day.")

    def values(self) -> dict[str, Any]:
        values = super().values()
        if values.get("progress") == "planned":  # a feature's word for what a commitment calls open
            values["progress"] = "open"
        return values


AnyDraft = ChangeIn | KnowledgeIn | DecisionIn | FeatureIn | EpisodeIn | FactIn | CommitmentIn
MemoryIn = Annotated[AnyDraft, Field(discriminator="kind")]
DRAFTS: TypeAdapter[AnyDraft] = TypeAdapter(MemoryIn)
