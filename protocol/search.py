"""Listings, searches and briefings on the wire."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import Label
from cortex_memory.protocol.items import Entry, Marks
from cortex_memory.protocol.memories import Kind, own
from cortex_memory.protocol.wire import Instant, Name, Paths, Reply, Request

Confidence = Literal["weak", "fair", "sure"]


class Listing(Request):
    kind: list[Kind] = []
    status: Label | None = Field(default=None, description="Only this status; live memories if left out.")
    history: bool = Field(default=False, description="Include superseded and archived memories.")
    category: Label | None = None
    branch: Name | None = None
    agent: Name | None = None
    since: Instant = datetime(1900, 1, 1, tzinfo=UTC)
    until: Instant = datetime(2999, 12, 31, tzinfo=UTC)
    before: Name = Field(default="", description="The `next` of the page before.")
    limit: int = Field(default=20, ge=1, le=500)


class Question(Request):
    text_limit = limits.QUERY_BYTES + limits.NAME_BYTES  # room for the filters beside the query
    text_name = "The request"
    bounded_apart = frozenset({"paths", "exclude", "query", "task"})

    paths: Paths = Field(default=[], description="Files being worked on: a signal, not a filter.")
    now: Instant | None = Field(default=None, description="The instant that ages count from.")

    @classmethod
    def prepare(cls, data: dict[str, object]) -> dict[str, object]:
        for name in ("query", "task"):
            if isinstance(text := data.get(name), str):
                limits.require_within(limits.size(text), limits.QUERY_BYTES, f"The {name}", "Shorten it.")
        return data


class SearchIn(Question):
    query: str = ""
    limit: int = Field(default=10, ge=1, le=100)
    fusion: Literal["sum", "rrf"] = "sum"
    explain: bool = Field(default=False, description="Give each signal's share of each hit.")
    kinds: list[Kind] = []
    category: Label | None = None
    categories: list[Label] = Field(default=[], description="Any of these, where one is not enough.")
    branch: Name | None = None
    agent: Name | None = None
    under: Name | None = Field(default=None, description="Only memories about this file or folder.")
    since: Instant | None = None
    until: Instant | None = None
    as_of: Instant | None = Field(default=None, description="Only what held at this instant.")
    history: bool = Field(default=False, description="Include superseded and archived memories.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.query.strip() and not self.paths:
            raise ValueError("give a query, paths, or both")
        return self


class Hit(Marks):
    """An item that search found. It has a snippet in place of the memory's text."""

    id: str
    kind: Kind
    key: str
    title: str
    snippet: str
    score: float
    confidence: Confidence = Field(
        default="fair", description="`fair` looks like an answer, and `sure` also stands out from the rest."
    )
    at: datetime
    status: str
    category: str | None = own()
    due: datetime | None = own()
    valid_to: datetime | None = own()
    pinned: bool = False
    author: str | None = None
    sha: str | None = None
    branch: str | None = None
    agent: str | None = None
    origin: str | None = None
    paths: list[str] = []
    signals: dict[str, float] | None = Field(default=None, description="With `explain`.")


class SearchOut(Reply):
    hits: list[Hit]
    weak: bool = Field(description="True when nothing stored looks like an answer.")
    notices: list[str] = []


class ContextIn(Question):
    task: str = ""
    budget: int = Field(default=2000, ge=1, le=1_000_000, description="Tokens: UTF-8 bytes / 4, rounded up.")
    exclude: list[Name] = Field(default=[], description="Ids that the reader has seen already.")
    session: Name | None = Field(default=None, description="Who asks: nobody is warned of their own work.")
    agent: Name | None = None
    branch: Name | None = None
    worktree: Name | None = None


class ContextOut(Reply):
    text: str
    items: list[Entry] = Field(default=[], description="What the text shows, in its order.")
    tokens: int
    shown: list[str] = Field(description="Ids of the memories that are given in full or as a line.")
    left_out: int
    left_out_ids: list[str] = Field(default=[], description="The first few of those that were left out.")
    notices: list[str] = []


class Method(Reply):
    name: str
    mrr: float = Field(description="Mean reciprocal rank of the answer, within the first ten.")
    r1: float = Field(description="The share of questions answered by the first hit.")
    r10: float = Field(description="The share answered within the first ten.")


class Evaluation(Reply):
    labels: int = Field(description="Commits that cite an earlier one; at most the latest thousand.")
    questions: int = Field(description="How many of them were asked. Tuning fits only the earlier ones.")
    methods: list[Method]
    weights: dict[str, float] | None = Field(description="Null while the project keeps the defaults.")


class Reindexed(Reply):
    memories: int
