"""The words by which a purged memory is recognised elsewhere: in conversations and in the spool."""

import json
import re
from collections.abc import Collection, Iterable, Iterator

from cortex_memory.protocol.memories import Memory, Revision

MARK = "[purged]"
SHORTEST = 16
"""A shorter line, such as `Fix a typo`, is as likely to be someone else's."""
LONGEST = 500

Wording = Memory | Revision

_BOILERPLATE = re.compile(
    r"""(?x)
      (?i: (?:[a-z]+-)+(?:by|to|id|on|with): | (?:cc|fixes|closes|refs|resolves):?\ \S+$ )  # a trailer
    | \W*(?:Generated|Made|Created)\ (?:with|by)\ \W?[A-Z]
    | (?:from\ [\w.]+\ )?import\ [\w.*]+(?:\ as\ \w+)?(?:,\ [\w.]+(?:\ as\ \w+)?)*;?$
    | import\ .*["'];?$ | (?:const|let|var)\ .*\ =\ require\( | \#include\b | \#!
    | if\ __name__\ == | Traceback\ \(most\ recent | SPDX- | (?:\W*)All\ rights\ reserved
    | [\w./-]+\.[a-z]{1,5}$  # a file's path
    | \W+$  # a rule, or a frame
    """
)
_CODE = re.compile(
    r"""(?x)
      [;{}]$ | \w\([^()]*\)+(?:\ ->\ .*)?:?$
    | ^(?:class|if|elif|for|while|with|except)\ .*:$ | ^(?:return|raise|throw)\ \S+$
    | ^(?:\$\ )?(?:apt|apt-get|cargo|docker|git|npm|npx|pip|pnpm|pytest|python3?|uv|yarn)
      (?:\ \S+){1,4}$
    """
)
_PARTICULAR = re.compile(r"""["'@]|\d{3}""")  # a literal, an address or a number makes code somebody's own


def lines(wordings: Iterable[Wording]) -> list[str]:
    """The lines of some wordings that are long enough to tell. A very long one comes in pieces."""
    found: list[str] = []
    for wording in wordings:
        for text in _texts(wording):
            found += pieces(text)
    return list(dict.fromkeys(found))


def pieces(text: str) -> Iterator[str]:
    for line in map(str.strip, text.splitlines()):
        for start in range(0, len(line) - SHORTEST + 1, LONGEST):
            yield line[start : start + LONGEST]


def common_lines(wordings: Collection[Wording]) -> set[str]:
    """Those that anyone might write, such as `import pandas as pd` or `Signed-off-by: …`. Never a title."""
    common = set()
    for line in lines(wordings):
        if _BOILERPLATE.match(line) or (_CODE.search(line) and not _PARTICULAR.search(line)):
            common.add(line)
    return common - {wording.title.strip() for wording in wordings}


def own_words(wordings: Collection[Wording], shared: Collection[str]) -> list[str]:
    """The lines that are not `shared`, and each body that has one: quoted whole, it goes whole."""
    shared = set(shared)
    own = [line for line in lines(wordings) if line not in shared]
    for wording in wordings:
        body = set(pieces(wording.body))
        if body & shared and body - shared:
            own.append(wording.body.strip())
    return own


def _texts(wording: Wording) -> Iterator[str]:
    yield from (wording.title, wording.body)
    for name, value in wording.fields.items():
        if name in ("repository", "sha", "git_note", "due", "subject", "predicate"):
            continue
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str):
                yield text


def spellings(texts: Iterable[str]) -> list[str]:
    """Each text, and as JSON holds it. Longest first, so that removing one leaves no part of another."""
    found = set()
    for text in texts:
        found |= {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    return sorted(found, key=lambda form: (-len(form), form))


def without(text: str, sought: Iterable[str]) -> str:
    for words in sought:
        text = text.replace(words, MARK)
    return text
