"""Splits text into the words that are indexed, the same way for memories and for queries.

Postgres stems them afterwards. Its own parser is not used: it keeps `src/auth/login.py` as one token,
loses `snake_case` as a whole and reads `C++` as `C`.
"""

import re
import unicodedata
from collections.abc import Iterator

from cortex_memory.daemon.recall.english import BASE_FORMS

LONGEST_WORD = 64

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\u0e00-\u0e7f"
_TOKEN = re.compile(rf"([{_CJK}]+)|([^\W_{_CJK}]+(?:(?:[-.]|_+)[^\W_{_CJK}]+)*)(\+\+|#(?!\w))?")
_BOUNDARY = re.compile(r"[-._]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENTS = re.compile("[\u0300-\u036f]")
_SHA = re.compile(r"\b[0-9a-f]{7,64}\b", re.IGNORECASE)


def words(text: str) -> list[str]:
    """Lower-case words. An identifier gives its parts, then itself without separators."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return [BASE_FORMS.get(word, word) for word in _words(text) if len(word) <= LONGEST_WORD]


def _words(text: str) -> Iterator[str]:
    for unspaced, token, suffix in _TOKEN.findall(text):
        if unspaced:
            yield from unspaced
            yield from (unspaced[i : i + 2] for i in range(len(unspaced) - 1))
        elif token.isalpha() and token.islower():
            yield token + suffix
        else:
            parts = _BOUNDARY.split(token)
            if len(parts) > 1:
                yield from (part.lower() for part in parts)
            yield "".join(parts).lower() + suffix


def shas(text: str) -> list[str]:
    """Whatever could be a commit hash, whole or abbreviated."""
    return list(dict.fromkeys(sha.lower() for sha in _SHA.findall(text)))
