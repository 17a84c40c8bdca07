"""What every wire model shares. Incoming text is bounded, cleaned and redacted here, once."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import Invalid, TooLarge
from cortex_memory.protocol.redaction import MASK, clean, holds_credential, storable

PROTOCOL = 7  # raised when a client needs something that an older daemon lacks
PROTOCOL_HEADER = "Cortex-Protocol"
PROJECT_NAME = r"^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$"
LOCAL_TIME = {"local_time": True}  # validation context: a time with no offset is in this machine's zone
_LISTS = (list, tuple, set, frozenset)  # Python callers and tools give any of these
# Fields that say which thing is meant. Masking a part of one could make two things one, so it is never done.
_PATH_LISTS = frozenset({"paths", "files", "only", "unread", "renames"})
_IDENTITIES = _PATH_LISTS | {
    *("key", "keys", "path", "under", "branch", "worktree", "sha", "commits", "value", "alias"),
    *("id", "ids", "request_id", "call_id", "session", "session_id", "holder", "supersedes"),
}


class Request(BaseModel):
    """Something that a client sends. A null means the same as leaving the field out."""

    model_config = ConfigDict(extra="forbid")

    text_limit: ClassVar[int] = limits.MEMORY_BYTES
    text_name: ClassVar[str] = "The text"
    bounded_apart: ClassVar[frozenset[str]] = frozenset({"paths", "files", "anchors", "diff"})
    never_stored: ClassVar[frozenset[str]] = frozenset()
    """Fields that are only looked for, and so are not redacted."""

    @model_validator(mode="before")
    @classmethod
    def _clean(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        sizes = {name: _text_size(value) for name, value in data.items()}
        used = sum(size for name, size in sizes.items() if name not in cls.bounded_apart)
        limits.require_within(used, cls.text_limit, cls.text_name, "Shorten it or split it.")
        given = {name: value for name, value in cls.prepare(data).items() if value is not None}
        sought = {name: _each_string(given.pop(name), storable) for name in cls.never_stored & given.keys()}
        return cleaned(given, refuse=cls.refuses_credentials(given)) | sought

    @classmethod
    def refuses_credentials(cls, data: dict[str, Any]) -> bool:
        """Whether the sender chose its keys, paths and branch, and so can choose others."""
        return False

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Adjust raw input before its text is scanned for secrets."""
        return data


class Reply(BaseModel):
    """Something that the daemon answers. Fields that a newer daemon adds are ignored."""


def _text_size(value: Any, depth: int = 0) -> int:
    if isinstance(value, str):
        return limits.size(value)
    if not isinstance(value, (*_LISTS, dict)):
        return 0
    if depth >= limits.NESTING:
        raise TooLarge(f"The JSON is nested past the limit of {limits.NESTING} levels. Flatten it.")
    if len(value) > limits.LIST_ITEMS:
        raise TooLarge(f"A list is over the limit of {limits.LIST_ITEMS} items. Send fewer.")
    return sum(_text_size(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value))


def cleaned(value: Any, refuse: bool = False) -> Any:
    """A JSON value with every string in it made storable and free of secrets.

    An identity that holds a credential is refused or, if `refuse` is false, left out.
    """
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, _LISTS):
        return [cleaned(item, refuse) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {}
    for name, item in value.items():
        if name not in _IDENTITIES:
            fields[name if name.isidentifier() else clean(name)] = cleaned(item, refuse)
        elif not _has_credential(item):
            fields[name] = _each_string(item, storable)
        elif refuse:
            raise Invalid(
                f"{name}: it holds what looks like a real credential, so nothing was stored. Keys, paths and "
                "branches are stored as they are. Use one without it, and revoke the credential."
            )
        elif name in _PATH_LISTS and isinstance(item, _LISTS):
            fields[name] = [_each_string(path, storable) for path in item if not _has_credential(path)]
        elif name != "branch":
            fields[name] = _each_string(item, _stand_in)
    return fields


def _has_credential(value: Any) -> bool:
    if isinstance(value, str):
        return holds_credential(storable(value))
    if isinstance(value, dict):
        return any(map(_has_credential, value.items()))
    return isinstance(value, _LISTS) and any(map(_has_credential, value))


def _each_string(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(name): _each_string(item, change) for name, item in value.items()}
    if isinstance(value, _LISTS):
        return [_each_string(item, change) for item in value]
    return value


def _stand_in(identity: str) -> str:
    """For a key that a row of history cannot do without. It is the same each time, and no other key's."""
    identity = storable(identity)
    if not holds_credential(identity):
        return identity
    return f"redacted-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def masked_fields(fields: Mapping[str, Any]) -> list[str]:
    """The fields that hold a mask. Looking for the mask itself also finds those that a client has made."""
    texts = (str, list, dict)
    return [name for name, value in fields.items() if isinstance(value, texts) and MASK in str(value)]


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Validation errors as short sentences that name the field and never repeat its value."""
    sentences = []
    for error in list(errors)[:5]:
        parts = [str(part) for part in error["loc"]]
        if len(parts) > 1 and parts[0] in ("body", "query", "path"):  # where in the request it was
            del parts[0]
        place, message = ".".join(parts) or "input", error["msg"]
        if error["type"] == "extra_forbidden":
            message = "unknown field; remove it"
        elif error["type"] == "union_tag_not_found":
            place, message = "kind", "missing. Give the kind of memory, such as knowledge or decision"
        sentences.append(limits.clip(f"{place}: {message.removeprefix('Value error, ')}", 300) + ".")
    return clean(" ".join(sentences))


def _instant(moment: datetime, info: ValidationInfo) -> datetime:
    if not 1900 <= moment.year < 3000:
        raise ValueError("give a time between the years 1900 and 2999")
    if moment.tzinfo:
        return moment
    return moment.astimezone() if info.context == LOCAL_TIME else moment.replace(tzinfo=UTC)


def _name(text: str) -> str:
    limits.require_within(limits.size(text), limits.NAME_BYTES, "A path, key or name", "Shorten it.")
    return text


def _paths(paths: list[str]) -> list[str]:
    tidy = (path.removeprefix("./").rstrip("/") for path in paths)
    return list(dict.fromkeys(path for path in tidy if path))


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


Instant = Annotated[datetime, AfterValidator(_instant)]
Name = Annotated[str, AfterValidator(_name)]
Filled = Annotated[str, AfterValidator(_filled)]
Paths = Annotated[list[Name], AfterValidator(_paths)]
Lines = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    AfterValidator(lambda lines: [line for line in lines if line.strip()]),
]
Count = Annotated[int, Field(ge=0, lt=2**63)]


def end_of(moment: str | None) -> str | None:
    """A bare date as an upper bound means the whole of that day."""
    return f"{moment}T23:59:59.999999" if moment and len(moment) == len("2026-03-02") else moment


def parse_object(line: bytes) -> dict[str, Any] | None:
    """None for a blank line or a comment."""
    limits.require_few_parts(line)
    try:
        text = line.decode("utf-8-sig").strip()
        if not text or text.startswith(("#", "//")):
            return None
        found = json.loads(text)
    except RecursionError:
        raise TooLarge(f"The JSON is nested past the limit of {limits.NESTING} levels. Flatten it.") from None
    except ValueError as error:
        raise Invalid(f"Not JSON in UTF-8 ({error}). Put one JSON object on each line, in UTF-8.") from None
    if not isinstance(found, dict):
        raise Invalid("Not a JSON object. Put one object on each line, with no list around them.")
    return found
