"""Recognises purged text in a later conversation, without keeping the text. Pure.

A fingerprint is the text's digest and length, with ten bits about its first word that say where to look.
"""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cortex_memory.protocol.traces import MARK

LINE = "text:"  # starts the fingerprint of a purged memory's line
TYPED = "typed:"  # and that of a text that someone purged as such
_FORM = re.compile(r"\w+:(\d{1,4}):(\d{1,6}):(\d{1,6}):(\w+)")
_WORD_START = re.compile(r"(?<!\w)\w|(?<=\\[nt])\w")  # also after an escape, in a tool call's JSON


def of(texts: Iterable[str], prefix: str) -> list[str]:
    return [
        f"{prefix}{_hint(text, word.start())}:{word.start()}:{len(text)}:{_digest(text)}"
        for text in texts
        if (word := _WORD_START.search(text))
    ]


def stand_in(key: str) -> str:
    """For a key that held purged text. Unlike the mark, it differs from other keys."""
    return f"purged-{_digest(key)[:16]}"


def everywhere(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [everywhere(item, change) for item in value]
    if isinstance(value, dict):
        return {name: everywhere(item, change) for name, item in value.items()}
    return value


class Scrubber:
    def __init__(self, fingerprints: Iterable[str]) -> None:
        self._digests = set()
        self._shapes: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        for found in filter(None, map(_FORM.fullmatch, fingerprints)):
            self._shapes[int(found[1])].add((int(found[2]), int(found[3])))
            self._digests.add(found[4])

    def __call__(self, text: str) -> str:
        kept, done = [], 0
        for start, end in sorted(self._spans(text)) if self._digests else ():
            if start >= done:
                kept += [text[done:start], MARK]
            done = max(done, end)
        return "".join([*kept, text[done:]])

    def finds(self, value: Any) -> bool:
        """In any string of a JSON value."""
        return bool(self._digests) and everywhere(value, self) != value

    def message(self, fields: dict[str, Any]) -> dict[str, Any]:
        """A message's fields, without the text. Its key stays one by which to know it again."""
        clean = {name: everywhere(fields[name], self) for name in ("text", "paths", "tool", "call_id")}
        return fields | clean | {"key": self.key(fields["key"])}

    def key(self, key: str) -> str:
        return stand_in(key) if self.finds(key) else key

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for word in _WORD_START.finditer(text):
            for lead, length in self._shapes.get(_hint(text, word.start()), ()):
                start = word.start() - lead
                if start >= 0 and _digest(text[start : start + length]) in self._digests:
                    yield start, start + length


def _hint(text: str, start: int) -> int:
    return zlib.crc32(text[start : start + 4].encode()) % 1024


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
