"""A memory as a line of an export."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import FactIn, Sha
from cortex_memory.protocol.memories import OWN_FIELDS, Memory
from cortex_memory.protocol.wire import Filled, Instant, Name, Paths, Request

Id = Annotated[str, Field(pattern=r"^m_[0-9a-z]{1,40}$")]
_STATED = ("title", "body", "object")
_OWN = {name for fields in OWN_FIELDS.values() for name in fields}


class Record(Request):
    """Several writes can add up to more than one may carry, and all of it has to come back."""

    text_limit = 4 * limits.MEMORY_BYTES
    text_name = "The text of a record"
    bounded_apart = frozenset({"paths"})


class MemoryRecord(Record, Memory):
    id: Id
    key: Name
    title: Filled
    paths: Paths = []
    tags: list[Name] = []
    author: Name | None = None
    agent: Name | None = None
    branch: Name | None = None
    session: Name | None = None
    revision: int = Field(default=1, ge=1, le=10**9)
    at: Instant
    updated_at: Instant
    valid_to: Instant | None = None
    superseded_by: Id | None = None
    sha: Sha | None = None
    due: Instant | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if foreign := sorted(self.model_fields_set & _OWN - OWN_FIELDS[self.kind].keys()):
            raise ValueError(f"a {self.kind} has no {foreign[0]}; remove it")
        if self.superseded_by and (self.superseded_by == self.id or not self.retired):
            raise ValueError("superseded_by must be another memory's id, and needs `retired`")
        return self

    def memory(self) -> Memory:
        given = {name: getattr(self, name) for name in self.model_fields_set}
        if self.kind == "fact":  # only its predicate shows that an object is a secret
            fact = FactIn.model_validate(
                {name: given.get(name) for name in (*_STATED, "subject", "predicate")}
            )
            given |= {name: getattr(fact, name) for name in _STATED}
        return Memory(**OWN_FIELDS[self.kind] | given)


def as_record(memory: Memory) -> dict[str, Any]:
    return memory.model_dump(mode="json", exclude_none=True, exclude_computed_fields=True)
