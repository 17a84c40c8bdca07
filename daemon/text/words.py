"""Splits text into the words that are indexed, the same way for memories and for queries.

Postgres stems them afterwards. Its own parser is not used: it keeps `src/auth/login.py` as one token,
loses `snake_case` as a whole and reads `C++` as `C`.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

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
    found: list[str] = []
    for chunk in text.split():
        # Most chunks are common words and paths, and cutting them anew was most of an import's work.
        found += _remembered(chunk) if len(chunk) <= LONGEST_WORD else _words(chunk)
    return found


def _words(chunk: str) -> tuple[str, ...]:
    return tuple(BASE_FORMS.get(word, word) for word in _cut(chunk) if len(word) <= LONGEST_WORD)


_remembered = lru_cache(20_000)(_words)


def _cut(text: str) -> Iterator[str]:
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


_IRREGULAR = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen,
feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten,
give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
keep kept, know knew known, lead led, lose lost, make made, mean meant, meet met, pay paid, ride rode ridden,
run ran, say said, see saw seen, sell sold, send sent, show shown, sing sang sung, sleep slept,
speak spoke spoken, spend spent, steal stole stolen, swim swam, take took taken, teach taught, tell told,
think thought, throw threw thrown, understand understood, wear wore worn, write wrote written,
rewrite rewrote rewritten, overwrite overwrote overwritten, override overrode overridden, rebuild rebuilt,
child children, woman women, man men, person people, index indices
"""
BASE_FORMS = {form: group.split()[0] for group in _IRREGULAR.split(",") for form in group.split()[1:]}
