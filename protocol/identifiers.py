"""Names out of code as numbers, so that a query can meet a commit's diff although the store has no diff text.

The store holds these numbers, so a change to how they are made needs a migration that empties the guard's
tables.
"""

import re
from zlib import crc32

_WORD = re.compile(r"\b[A-Za-z_]\w{3,63}\b", re.ASCII)
_NOT_PROSE = re.compile(r"_|\d|[a-z][A-Z]")


def identifiers(text: str) -> list[str]:
    """The distinct words that only code would have. `getUser` and `GET_USER` are both `getuser`."""
    found = [word for word in dict.fromkeys(_WORD.findall(text)) if _NOT_PROSE.search(word)]
    return list(dict.fromkeys(filter(None, (word.replace("_", "").lower() for word in found))))


def number(identifier: str) -> int:
    return crc32(identifier.encode())
