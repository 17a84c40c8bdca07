"""The guard on the wire. A client reads git and judges; the daemon has fingerprints and reasons."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from cortex_memory.protocol.drafts import Sha
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.trails import Bulk
from cortex_memory.protocol.wire import Name, Reply, Request

FindingKind = Literal["undoes-fix", "repeats-reverted", "breaks-rule", "touches-risk", "missing-companion"]
Outcome = Literal["open", "taken-back", "explained", "ignored", "noted", "wrong"]
Role = Literal["fix", "small", "revert", "deleted", "other"]
Numbers = list[Annotated[int, Field(ge=0, lt=2**63)]]
Path = Annotated[Name, AfterValidator(clean)]
Line = Annotated[int, Field(ge=1, lt=2**31)]


class Numeric(BaseModel):
    """A request that is mostly numbers. `Request` would search each one for secrets."""

    model_config = ConfigDict(extra="forbid")


# History


class FootprintIn(Numeric):
    path: Path
    role: Role
    added: Numbers
    removed: Numbers
    layout: Numbers
    identifiers: Numbers = []


class CommitIn(Numeric):
    sha: Sha
    time: int = Field(ge=0, lt=10**10, description="When it was committed, in Unix time.")
    lines: int = Field(ge=0, lt=2**31)
    footprints: list[FootprintIn]


class FootprintsIn(Numeric):
    commits: list[CommitIn] = []
    whole: Sha | None = Field(default=None, description="A commit whose whole history has now been sent.")


class Fingerprinted(Reply):
    missing: list[str] = Field(description="The commits that have not been fingerprinted.")
    whole: list[str] = Field(description="Those whose whole history has been.")


class Footprint(Reply):
    sha: str
    path: str
    at: datetime
    role: Role
    added: list[int]
    removed: list[int]
    layout: list[int]


# What ties a memory to lines


class Revert(Reply):
    sha: str
    reason: str
    footprints: list[Footprint]


class Tie(Reply):
    """All that a client needs to find a memory's lines in its checkout."""

    id: str
    kind: str
    branch: str | None
    session: str | None
    written_at: datetime
    paths: list[str]
    words: str = Field(description="Those that may name symbols: a note's text, or a change's risks.")
    commits: list[str] = Field(description="Every commit that has stood for a change; its own comes first.")
    fingerprinted: list[str] = Field(description="Those of them whose footprints are known.")
    footprints: list[Footprint]
    revert: Revert | None
    places: dict[str, str] = Field(description="Each FILE:FIRST-LAST or FILE:SYMBOL, with its fingerprints.")
    blobs: dict[str, str] = Field(description="For a path, its blob hash when the memory was written.")
    symbols: list[str]


class TiesIn(Bulk):
    ids: list[Name]
    only: list[Name] | None = Field(
        default=None, description="Give all footprints in these files, and no others."
    )


class Ties(Reply):
    ties: list[Tie] = []
    renames: list[tuple[str, str]] = Field(default=[], description="Each later renaming of their paths.")


class Loss(Numeric):
    """Lines that a file no longer has, and lines that stand in their place."""

    paths: list[Path] = Field(description="The file's names.")
    since: datetime
    removed: Numbers
    added: Numbers = []


class LossesIn(Numeric):
    losses: list[Loss] = Field(max_length=1000)


class Culprit(Reply):
    sha: str
    title: str | None
    moved_to: list[str] = Field(description="Other files in which it put the lines.")


class Culprits(Reply):
    culprits: list[list[Culprit]] = Field(description="For each loss, the likeliest first.")


# Checking


class EvidenceIn(Numeric):
    paths: list[Path] = Field(max_length=1000)
    fingerprints: Numbers = Field(description="Of the lines that the edits take out or put in.")
    head: Sha | None = None


class Guarded(Footprint):
    """A footprint that an edit may undo."""

    file: str = Field(description="The asked path that `path` is, or is an earlier name of.")
    memory: str
    lines: int


class Rule(Reply):
    memory: str
    files: list[str] = Field(description="The asked paths for which it holds.")
    forbid: list[str]
    tie: Tie | None = Field(default=None, description="If it names lines or symbols.")


class Evidence(Reply):
    guarded: list[Guarded]
    rules: list[Rule]
    risks: Ties
    knows_head: bool = Field(description="Whether all history behind `head` has been fingerprinted.")


class Spotted(Request):
    """A finding as a client makes it, without the words."""

    kind: FindingKind
    path: Name
    line: Line
    memory: Name
    sha: Sha | None = None
    forbidden: Name | None = None


class FindingsIn(Bulk):
    spotted: list[Spotted] = Field(max_length=1000)
    changed: list[Name] = Field(default=[], description="Every file of a finished change, for hints.")


class Finding(Reply):
    kind: FindingKind
    path: str
    line: int | None
    sha: str | None
    memory: str | None
    title: str
    reason: str = Field(description="In its author's words.")
    forbidden: str | None = Field(default=None, description="For a rule: the text that the line holds.")
    hint: bool = Field(default=False, description="A hint never fails a command.")


class Findings(Reply):
    findings: list[Finding]


class Checked(Findings):
    files: int = Field(description="How many were checked.")
    skipped: dict[str, str] = Field(default={}, description="By path, why it was not. At most 100.")
    notices: list[str] = Field(default=[], description="What the check lacked.")

    @property
    def fails(self) -> bool:
        return not all(finding.hint for finding in self.findings)


# What came of it


class WrongIn(Request):
    kind: FindingKind
    memory: Name
    path: Name
    wrong: bool = True


class Marked(Reply):
    wrong: bool


class Injected(Reply):
    moment: str
    times: int
    tokens: int


class Raised(Reply):
    kind: str
    raised: int = 0
    outcomes: dict[Outcome, int] = {}


class Stats(Reply):
    conversations: int = Field(description="Those in which hooks ran.")
    tokens: int = Field(description="That hooks put before agents.")
    moments: list[Injected]
    findings: list[Raised]
    shown: int = Field(description="Memories that hooks named.")
    opened: int = Field(description="Memories that someone opened.")
    shown_and_opened: int
