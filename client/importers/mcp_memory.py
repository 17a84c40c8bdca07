"""The file of the official MCP memory server. Each entity becomes a note that also states its relations."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from cortex_memory.client.importers import jsonl
from cortex_memory.client.importers.jsonl import Line, Report, as_line
from cortex_memory.protocol.wire import Filled, Lines, explain


class _Entity(BaseModel):
    type: Literal["entity"]
    name: Filled
    sort: str = Field(alias="entityType")
    observations: Lines


class _Relation(BaseModel):
    type: Literal["relation"]
    source: Filled = Field(alias="from")
    target: Filled = Field(alias="to")
    verb: str = Field(alias="relationType")


_ITEM: TypeAdapter[_Entity | _Relation] = TypeAdapter(
    Annotated[_Entity | _Relation, Field(discriminator="type")]
)


@dataclass
class _Note:
    sort: str = ""
    statements: list[str] = field(default_factory=list)


def lines(file: IO[bytes], report: Report) -> Iterator[Line]:
    notes: dict[str, _Note] = defaultdict(_Note)
    for place, fields in jsonl.objects(file, report):
        try:
            item = _ITEM.validate_python(fields)
        except ValidationError as error:
            report.refuse(place, f"Not an entity or a relation. {explain(error.errors())}")
            continue
        if isinstance(item, _Entity):
            notes[item.name].sort = item.sort
            notes[item.name].statements += item.observations
        else:
            notes[item.source].statements.append(f"{item.source} {item.verb.replace('_', ' ')} {item.target}")
    for name, note in notes.items():
        draft = {
            "kind": "knowledge",
            "key": f"mcp-memory:{name}",
            "title": f"{name} ({note.sort})" if note.sort else name,
            "body": "\n".join(f"- {statement}" for statement in dict.fromkeys(note.statements)),
            "anchors": [{"type": "entity", "value": name.casefold()}],
            "origin": "import",
            "agent": "mcp-memory",
        }
        yield as_line(f"entity {name[:80]}", draft)
