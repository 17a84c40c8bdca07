"""The words by which a purged memory is recognised elsewhere: in conversations and in the spool."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # hooks load this module through the spool, and load no pydantic
    from cortex_memory.protocol.memories import Memory, Revision

SHORTEST = 16
"""A shorter line, such as `Fix a typo`, is as likely to be someone else's."""
LONGEST = 500


def traces(wordings: "Iterable[Memory | Revision]") -> list[str]:
    """The lines of some wordings."""
    lines = (line.strip() for wording in wordings for text in _texts(wording) for line in text.splitlines())
    pieces = (line[start : start + LONGEST] for line in lines for start in range(0, len(line), LONGEST))
    return list(dict.fromkeys(piece for piece in pieces if len(piece) >= SHORTEST))


def _texts(wording: "Memory | Revision") -> Iterator[str]:
    yield from (wording.title, wording.body)
    for name, value in wording.fields.items():
        if name not in ("repository", "sha", "git_note", "due", "subject", "predicate"):
            yield from (text for text in (value if isinstance(value, list) else [value]) if type(text) is str)


def spellings(texts: Iterable[str]) -> list[str]:
    """Each text, and as JSON holds it. Longest first, so that removing one leaves no part of another."""
    found = {
        form
        for text in texts
        for form in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    }
    return sorted(found, key=lambda form: (-len(form), form))
