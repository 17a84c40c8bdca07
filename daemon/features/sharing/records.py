"""Records, as docs/sharing.md defines them, and which of them stand. Pure: nothing here touches the store."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from cortex_memory.daemon.store import merge
from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import DRAFTS, AnyDraft
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.memories import WRITTEN, Memory
from cortex_memory.protocol.records import Id
from cortex_memory.protocol.redaction import clean, holds_credential, storable
from cortex_memory.protocol.sharing import BATCH_BYTES
from cortex_memory.protocol.trails import DOCS_AGENT
from cortex_memory.protocol.wire import Filled, Instant, Name, explain, parse_object

Type = Literal["words", "key", "forgotten", "superseded", "pinned", "link", "commit", "settled", "purge"]
# What one record sets: its type and, where a memory has several of that type, which one.
Part = tuple[Type, str]
WORDS: Part = ("words", "")

# No other field of a memory is ever sent or taken.
COMMON_FIELDS = ("kind", "paths", "tags", "anchors", "at", "author", "agent", "origin")
FIELDS = {
    "change": ("what", "why", "decisions", "risks", "repository"),
    "knowledge": ("title", "body", "category"),
    "decision": ("title", "body", "context", "choice", "alternatives", "consequences", "forbid", "status"),
    "feature": ("title", "body", "status", "remaining"),
    "fact": ("title", "body", "subject", "predicate", "object", "many", "ended"),
    "commitment": ("title", "body", "status", "due"),
}
# Each clone reads documents for itself, and what `reflect` writes may come from conversations.
DERIVERS = (DOCS_AGENT, "cortex-reflect")
ANCHOR_TYPES = ("path", "lines", "symbol")
LINK_TYPES = ("follows", "implements", "contradicts", "relates")

_ID = "m_[0-9a-z]{1,40}"
_ITEMS = {
    "link": f"(?:{'|'.join(LINK_TYPES)}) {_ID}",
    "commit": "[0-9a-f]{7,64}",
    "settled": "edit-[0-9a-f]{12}",
}
_FLAG: TypeAdapter[Any] = TypeAdapter(Literal[True] | None)
_VALUES: dict[str, TypeAdapter[Any]] = {
    "words": TypeAdapter(dict[str, Any]),
    "key": TypeAdapter(Annotated[Name, Field(min_length=1)] | None),
    "superseded": TypeAdapter(Id | None),
}


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid")

    memory: Id
    type: Type
    item: str = ""
    value: Any = None
    parent: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    by: Annotated[Filled, Field(max_length=200)]
    at: Instant


@dataclass(frozen=True)
class Record:
    id: bytes  # the SHA-256 of its line, as that stands in the ref
    line: bytes
    memory: str
    type: Type
    item: str
    value: Any
    parent: bytes | None
    by: str
    at: datetime

    @property
    def part(self) -> Part:
        return self.type, self.item

    @property
    def target(self) -> str | None:
        """By this, the records that bear on one another are looked up."""
        if self.type == "link":
            return self.item.split()[1]
        if self.type == "superseded" and self.value:
            return str(self.value)
        if self.type == "key" and self.value:
            return digest(self.value)
        return None

    @property
    def is_imported(self) -> bool:
        """Whether these words are only a commit's message."""
        return self.type == "words" and self.value["origin"] == "import"

    @property
    def edit_name(self) -> str:
        """What the inbox calls these words, if they lose."""
        return f"edit-{self.id.hex()[:12]}"

    @cached_property
    def draft(self) -> AnyDraft:
        return _draft(self.value)

    @cached_property
    def words(self) -> Memory:
        """The memory that these words alone would make."""
        author = self.by if self.parent else self.draft.author or self.by
        made = merge.created(self.draft, self.at)
        return made.model_copy(update={"id": self.memory, "key": self.memory, "author": author})

    def says_the_same(self, other: "Record") -> bool:
        if self.type == "words":
            return merge.wording(self.words) == merge.wording(other.words)
        return bool(self.value == other.value)


def encoded(value: Any) -> bytes:
    text = json.dumps(to_jsonable_python(value), ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return text.encode()


def digest(value: Any) -> str:
    return hashlib.sha256(encoded(value)).hexdigest()[:32]


def make(memory: str, part: Part, value: Any, parent: bytes | None, by: str, at: datetime) -> Record:
    """A record of something that was done here. It is checked and redacted as an arrival would be."""
    fields = {
        "memory": memory,
        "type": part[0],
        "item": part[1],
        "value": value,
        "parent": parent and parent.hex(),
        "by": by,
        "at": at.astimezone(UTC),
    }
    line = parse(encoded({name: given for name, given in fields.items() if given})).line
    return stored(hashlib.sha256(line).digest(), line)


def parse(line: bytes) -> Record:
    """A line from the ref. The record's own `line` is the same, if Cortex wrote it and it held no secret."""
    limits.require_within(len(line) + 1, BATCH_BYTES, "A record", "Shorten the memory.")
    try:
        record = stored(hashlib.sha256(line).digest(), _cleaned(parse_object(line) or {}))
        # Cleaning may have left a title blank or a text too long, which must not come to light later.
        if record.type == "words":
            merge.created(record.draft, record.at)
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None
    return record


def _cleaned(fields: dict[str, Any]) -> bytes:
    given = _Line.model_validate(fields)
    value = _VALUES.get(given.type, _FLAG).validate_python(given.value)
    if given.type == "words":
        value = _redacted(value)
    if not re.fullmatch(_ITEMS.get(given.type, ""), given.item):
        raise Invalid(f"item: a {given.type} record has no such item.")
    if given.type == "key" and value and not _is_fit_key(value):
        raise Invalid("value: a key must hold no credential and no control character, and be no id.")
    # A line may have any offset, and Postgres refuses some.
    safe = dict(given) | {"value": value, "by": clean(given.by), "at": given.at.astimezone(UTC)}
    return encoded({name: field for name, field in safe.items() if field})


def stored(id: bytes, line: bytes) -> Record:
    """A record that has passed `parse` before."""
    given = _Line.model_validate(parse_object(line))
    parent = bytes.fromhex(given.parent) if given.parent else None
    return Record(id, line, given.memory, given.type, given.item, given.value, parent, given.by, given.at)


def _is_fit_key(key: str) -> bool:
    return key == storable(key) and not holds_credential(key) and not re.fullmatch(_ID, key)


def _redacted(words: dict[str, Any]) -> dict[str, Any]:
    kind = words.get("kind")
    if not isinstance(kind, str) or kind not in FIELDS:
        raise Invalid(f"kind: only these are shared: {', '.join(FIELDS)}.")
    if not words.keys() <= {*COMMON_FIELDS, *FIELDS[kind]}:
        raise Invalid(f"value: it has a field that a shared {kind} does not have.")
    if words.get("origin") not in WRITTEN and (kind, words.get("origin")) != ("change", "import"):
        raise Invalid("origin: only what an agent or a user wrote is shared.")
    draft = _draft(words)
    if draft.agent in DERIVERS:
        raise Invalid("agent: what Cortex derives from documents or conversations is not shared.")
    for name in ("at", "due"):
        if moment := getattr(draft, name, None):
            setattr(draft, name, moment.astimezone(UTC))
    if any(anchor.type not in ANCHOR_TYPES for anchor in draft.anchors):
        raise Invalid(f"anchors: only these are shared: {', '.join(ANCHOR_TYPES)}.")
    dumped = draft.model_dump(mode="json", exclude_unset=True, exclude={"request_id"})
    if "files" in dumped:
        dumped["paths"] = dumped.pop("files")
    if not all(map(is_inside, dumped.get("paths", ()))):
        raise Invalid("paths: only paths inside the repository are shared.")
    return dumped


def _draft(words: dict[str, Any]) -> AnyDraft:
    if words["kind"] == "change":  # its sha is in another record, and a draft with none needs a request_id
        words = {"repository": "", "request_id": "shared"} | words
        words["files"] = words.pop("paths", [])
    return DRAFTS.validate_python(words)


def is_inside(path: str) -> bool:
    return not re.match(r"[/\\]|~/|[A-Za-z]:[/\\]", path) and ".." not in path.split("/")


@dataclass
class History:
    """The records of one memory. What it says depends on the set alone, not on the order of arrival."""

    parts: defaultdict[Part, dict[bytes, Record]] = field(default_factory=lambda: defaultdict(dict))
    unsent: set[bytes] = field(default_factory=set)

    def add(self, record: Record) -> None:
        self.parts[record.part][record.id] = record

    def ranked(self, part: Part) -> list[Record]:
        """The one that stands comes last: that with the longest line of parents, then the latest."""
        records = self.parts.get(part, {})
        depths: dict[bytes, int] = {}
        for id in records:
            unknown = []
            step: bytes | None = id
            while step in records and step not in depths:
                unknown.append(step)
                step = records[step].parent
            for depth, each in enumerate(reversed(unknown), depths.get(step or b"", 0) + 1):
                depths[each] = depth
        return sorted(records.values(), key=lambda r: (not r.is_imported, depths[r.id], r.at, r.id))

    def winner(self, part: Part) -> Record | None:
        ranked = self.ranked(part)
        return ranked[-1] if ranked else None

    def value(self, type: Type, item: str = "") -> Any:
        winner = self.winner((type, item))
        return winner.value if winner else None

    def last_of_their_line(self, part: Part) -> list[Record]:
        """Those that nobody has built on. There are several after concurrent edits."""
        parents = {record.parent for record in self.parts.get(part, {}).values()}
        return [record for record in self.ranked(part) if record.id not in parents]

    def losers(self) -> list[Record]:
        """Words that lost to a concurrent edit, and that no other record has kept."""
        ends = {record.id: record for record in self.last_of_their_line(WORDS)[:-1]}
        if not ends:
            return []
        others = [record for record in self.parts[WORDS].values() if record.id not in ends]
        said = {digest(merge.wording(record.words)) for record in others}
        losers = []
        for record in ends.values():
            wording = digest(merge.wording(record.words))
            if wording not in said and not record.is_imported:
                losers.append(record)
            said.add(wording)
        return losers
