"""Recognises purged text in a later conversation, without keeping the text. Pure.

A fingerprint is the text's digest and length, with ten bits about its first word that say where to look.
"""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

MARK = "[purged]"
PREFIX = "text:"
_FORM = re.compile(rf"{PREFIX}(\d{{1,4}}):(\d{{1,6}}):(\d{{1,6}}):(\w+)")
_WORD_START = re.compile(r"(?<!\w)\w|(?<=\\[nt])\w")  # also after an escape, in a tool call's JSON


def of(texts: Iterable[str]) -> list[str]:
    return [
        f"{PREFIX}{_hint(text, word.start())}:{word.start()}:{len(text)}:{_digest(text)}"
        for text in texts
        if (word := _WORD_START.search(text))
    ]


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
