"""Removes secrets from text before it is stored, spooled, logged or published.

A secret is known by its format (`formats`), a name that leads to it (`named`) or stands near it (`nearby`),
its place in a command or call (`unnamed`), or its file (`files`).

This runs on every string of every write, and in hooks. So it uses only the standard library, a pattern is
tried only where a plain word says that it could match, and each repeat is bounded or cannot start over.
"""

import re
from collections.abc import Iterable

from cortex_memory.protocol.redaction import files, formats, named, names, nearby, unnamed
from cortex_memory.protocol.redaction.looks import MASK as MASK
from cortex_memory.protocol.redaction.looks import Span, has_long_word

_SURROGATE = re.compile("[\ud800-\udfff]")
_SHORTEST = 9  # as in pw=hunt3r
_MOST_PASSES = 8


def redact(text: str) -> str:
    """`text` with each secret replaced by a mask. Applying it twice changes nothing more."""
    if len(text) < _SHORTEST:
        return text
    text = files.without_secret_files(text)
    # A mask is shorter than most secrets, so it can bring another within reach of a name.
    for _ in range(_MOST_PASSES):
        spans = _secrets(text)
        if not spans:
            break
        text = _masked(text, spans)
    return text


def _secrets(text: str) -> list[Span]:
    lowered = _lowered(text)
    found = list(names.find(text, lowered))
    return [
        *formats.find(text, lowered),
        *named.find(text, found),
        *nearby.find(text, found),
        *unnamed.find(text, lowered),
    ]


def storable(text: str) -> str:
    """`text` as Postgres takes it: valid Unicode, without NUL."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def clean(text: str) -> str:
    """`text` as it may be stored: valid Unicode, without NUL and without secrets."""
    return redact(storable(text))


def holds_credential(identity: str) -> bool:
    """Whether a key, path or branch has a secret in it beyond doubt. Mere likeness does not count here."""
    if not has_long_word(identity) and "=" not in identity and "@" not in identity:
        return False
    lowered = _lowered(identity)
    if any(formats.find(identity, lowered)):
        return True
    return "=" in identity and any(named.find(identity, names.find(identity, lowered)))


def _lowered(text: str) -> str:
    """In lower case, with every character in its place, which `str.lower` does not promise outside ASCII."""
    if text.isascii():
        return text.lower()
    return text.encode("ascii", "replace").decode().lower()


def _masked(text: str, spans: Iterable[Span]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)  # secrets that overlap share one mask
    return "".join(pieces) + text[done:]
