"""Change the value of a JSON file while keeping its comments, commas and layout."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import json5

_GAP = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


@dataclass(frozen=True)
class _Item:
    """One member of an object, or element of an array, and where it stands in the source."""

    value: Any
    start: int
    value_start: int
    end: int
    comma: int | None


@lru_cache(maxsize=16)  # the parser is slow, and a plan reads each text several times
def loads(text: str) -> Any:
    """The file's value, not to be changed. A file of only blanks and comments holds an empty object."""
    if _skip(text, 0) == len(text):
        return {}
    try:
        return json5.loads(text, allow_duplicate_keys=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def patch(text: str, new: dict[str, Any]) -> str:
    """`text` with the fewest edits that make `new` its value."""
    start = _skip(text, 0)
    if start == len(text):
        return "\n".join([*text.splitlines(), _dump(new, "", "  "), ""])
    indented = _INDENT.search(text)
    old, end = _value_at(text, start)
    return (
        text[:start] + _patch(text[start:end], old, new, "", indented[0] if indented else "  ") + text[end:]
    )


def _patch(source: str, old: Any, new: Any, margin: str, step: str) -> str:
    if old == new:
        return source
    if isinstance(old, dict) and isinstance(new, dict):
        kept, added = _match_members(old, new)
    elif isinstance(old, list) and isinstance(new, list):
        kept, added = _match_elements(old, new)
    else:
        return _dump(new, margin, step)
    for index, item in reversed(list(enumerate(_items(source)))):
        if index in kept:
            value = _patch(source[item.value_start : item.end], item.value, kept[index], margin + step, step)
            source = source[: item.value_start] + value + source[item.end :]
        else:
            source = _cut(source, index)
    if added:
        rows = [label + _dump(value, margin + step, step) for label, value in added]
        source = _append(source, rows, margin, step)
    return source


_Match = tuple[dict[int, Any], list[tuple[str, Any]]]  # new values by old position; (label, value) to add


def _match_members(old: dict[str, Any], new: dict[str, Any]) -> _Match:
    kept = {index: new[key] for index, key in enumerate(old) if key in new}
    return kept, [(f"{json.dumps(key)}: ", value) for key, value in new.items() if key not in old]


def _match_elements(old: list[Any], new: list[Any]) -> _Match:
    kept, waiting = {}, list(new)
    for index, value in enumerate(old):
        if waiting and (waiting[0] == value or waiting[0] not in old):
            kept[index] = waiting.pop(0)
    return kept, [("", value) for value in waiting]


def _append(source: str, rows: list[str], margin: str, step: str) -> str:
    """Add rows after the last item and any comment on it, following the file's use of trailing commas."""
    items = _items(source)
    head = source[:-1].rstrip()
    tail = source[len(head) :]
    added = ",".join(f"\n{margin}{step}{row}" for row in rows)
    if not items:
        return f"{head}{added}\n{margin}{source[-1]}"
    last = items[-1]
    if last.comma is not None:
        return f"{head}{added},{tail}"
    return f"{head[: last.end]},{head[last.end :]}{added}{tail}"


def _cut(source: str, index: int) -> str:
    """Remove an item and one comma: the reverse of `_append`."""
    items = _items(source)
    item = items[index]
    comma = item.comma if item.comma is not None or index == 0 else items[index - 1].comma
    head, tail = source[: item.start], source[item.end :]
    if comma is not None and comma >= item.end:
        tail = source[item.end : comma] + source[comma + 1 :]
    elif comma is not None:
        head = head[:comma] + head[comma + 1 :]
    before = head[items[index - 1].end if index else 0 :].rstrip()
    ends_a_comment = "//" in before.rpartition("\n")[2] and not tail.startswith("\n")
    return (head if ends_a_comment else head.rstrip()) + tail


def _items(source: str) -> list[_Item]:
    items = []
    start = _skip(source, 1)
    while start < len(source) - 1:
        value_start = start
        if source[0] == "{":
            _, colon = _value_at(source, start)
            value_start = _skip(source, _skip(source, colon) + 1)
        value, end = _value_at(source, value_start)
        after = _skip(source, end)
        comma = after if source[after] == "," else None
        items.append(_Item(value, start, value_start, end, comma))
        start = after if comma is None else _skip(source, comma + 1)
    return items


@lru_cache(maxsize=256)
def _value_at(source: str, start: int) -> tuple[Any, int]:
    value, error, end = json5.parse(source, start=start, consume_trailing=False)
    if error:
        raise ValueError(f"expected a JSON value or a quoted key at {source[start : start + 20]!r}")
    return value, end


def _skip(source: str, start: int) -> int:
    gap = _GAP.match(source, start)
    return gap.end() if gap else start


def _dump(value: Any, margin: str, step: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", "\n" + margin)
