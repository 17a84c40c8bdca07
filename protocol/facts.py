"""Entities, timelines, answers and commitments, as clients see them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from cortex_memory.protocol.drafts import Term
from cortex_memory.protocol.items import Marks
from cortex_memory.protocol.memories import Kind, Memory, Origin
from cortex_memory.protocol.search import Question
from cortex_memory.protocol.wire import Filled, Instant, Reply, Request

MergeAction = Literal["accept", "dismiss", "undo"]


class Entity(Reply):
    name: str
    aliases: list[str] = Field(default=[], description="The other names that it was merged with.")
    facts: int


class Entities(Reply):
    entities: list[Entity]
    more: bool = False


class Merge(Reply):
    first: str
    second: str
    status: Literal["proposed", "merged", "dismissed"]


class Merges(Reply):
    merges: list[Merge]


class MergeIn(Request):
    first: Term
    second: Term
    action: MergeAction = Field(default="accept", description="`undo` takes back either of the others.")


class Timeline(Reply):
    entity: str
    aliases: list[str]
    memories: list[Memory] = Field(description="Oldest first. A fact held from `at` until `valid_to`.")
    more: bool = Field(default=False, description="Older ones were left out.")


class AskIn(Question):
    query: Filled
    as_of: Instant | None = Field(default=None, description="Answer from what held at this instant.")
    phrase: bool = Field(default=True, description="Let the chat model word the answer, if there is one.")


class Quote(Marks):
    id: str
    kind: Kind
    quote: str
    at: datetime
    valid_to: datetime | None
    status: str
    origin: Origin
    author: str | None = None
    sha: str | None = None
    personal: bool = False

    @property
    def period(self) -> str:
        """When it was recorded or held, and its status if that says anything."""
        span = " to ".join(f"{moment.astimezone():%Y-%m-%d}" for moment in (self.at, self.valid_to) if moment)
        return span if self.status == "active" else f"{span}, {self.status}"


class Answer(Reply):
    citations: list[Quote] = Field(description="Empty when nothing recorded answers the question.")
    unmentioned: list[str] = Field(default=[], description="The question's words that no citation has.")
    phrased: str | None = Field(default=None, description="The chat model's wording of the citations.")
    notices: list[str] = []
