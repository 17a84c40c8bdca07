"""Stored text as the page shows it. Whatever adds markup here escapes the text around it."""

import re
from difflib import SequenceMatcher

from markupsafe import Markup, escape

from cortex_memory.daemon.text.words import words
from cortex_memory.protocol.conversations import Citation, Session
from cortex_memory.protocol.curation import editable
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render.text import visible

# A terminal's commands, such as colours. Dropping only the escape character would leave "[31m" behind.
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\([0B]")
_ID_IN_BRACKETS = re.compile(r"\[(m_[0-9a-z]{11})\]")
_TOO_COMMON = {"the", "and", "for", "why", "how", "was", "what", "does", "did"}
_DIFF_LINES = {"diff ": "file", "+++": "quiet", "---": "quiet", "@@": "hunk", "+": "added", "-": "removed"}


def shown(value: object) -> object:
    """Whatever a template prints passes through here, before it is escaped."""
    if isinstance(value, Markup):
        return Markup(visible(str(value)))
    return _plain(value) if isinstance(value, str) else value


def _plain(text: str) -> str:
    return visible(_TERMINAL_CODES.sub("", text))


def shortened(text: str, limit: int = 160) -> str:
    """On one line, in `limit` characters. An agent's limits count bytes, which cuts Japanese at a third."""
    line = " ".join(_plain(text[: 4 * limit]).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def marked(text: str, query: str) -> Markup:
    """With the words that start as one of the query's words highlighted."""
    starts = set()
    for word in words(query)[:30]:
        if len(word) > 2 or not word.isascii():
            starts.add(word[: max(4, len(word) - 3)])
    pattern = "|".join(map(re.escape, starts - _TOO_COMMON))
    if not pattern:
        return escape(_plain(text))
    return _wrapped(
        re.split(rf"(?i)(?<![a-z])((?:{pattern})[a-z]*)", _plain(text)), Markup("<mark>%s</mark>")
    )


def differences(one: Memory, other: Memory) -> dict[str, tuple[Markup, Markup]]:
    """By label, the whole of each part in which two wordings differ, with the differing words highlighted."""
    ours, theirs = _parts(one), _parts(other)
    return {
        label: _compared(text, theirs.get(label, ""))
        for label, text in ours.items()
        if text != theirs.get(label)
    }


def _parts(memory: Memory) -> dict[str, str]:
    values = {"title": memory.title, "text": memory.body, **editable(memory)}
    parts = {}
    for name, value in (values | {"files": memory.paths, "tags": memory.tags}).items():
        if isinstance(value, list):
            value = "\n".join(value)
        parts[name.capitalize()] = "" if value is None else _plain(str(value))
    return parts


def _compared(one: str, other: str) -> tuple[Markup, Markup]:
    left, right = (re.findall(r"\S+\s*|\s+", text) for text in (one, other))
    ours = theirs = Markup()
    for change, a, b, c, d in SequenceMatcher(None, left, right).get_opcodes():
        wrapper = Markup("%s" if change == "equal" else "<mark>%s</mark>")
        ours += wrapper % "".join(left[a:b])
        theirs += wrapper % "".join(right[c:d])
    return ours, theirs


def with_code(message: str) -> Markup:
    """Cortex's messages put commands in backticks."""
    return _wrapped(re.split(r"`([^`]+)`", message), Markup("<code>%s</code>"))


def _wrapped(parts: list[str], wrapper: Markup) -> Markup:
    """Every second part is put in `wrapper`."""
    return Markup().join(wrapper % part if n % 2 else part for n, part in enumerate(parts))


def cited_at(citation: Citation, here: str) -> str:
    address = f"{here}/conversations/{citation.session}"
    return f"{address}?first={citation.first}&last={citation.last}" if citation.first else address


def linked(text: str, here: str) -> Markup:
    """With a link on each citation of a conversation, and on each memory's id in brackets."""
    to_memory = Markup('[<a class="cited" href="{0}/memories/%(id)s">%(id)s</a>]').format(here)
    parts: list[str] = []
    for part in Citation.split(_plain(text)):
        if isinstance(part, Citation):
            parts.append(Markup('<a class="cited" href="%s">%s</a>') % (cited_at(part, here), str(part)))
        else:
            for n, piece in enumerate(_ID_IN_BRACKETS.split(part)):
                parts.append(to_memory % {"id": piece} if n % 2 else piece)
    return Markup().join(parts)


def session_title(session: Session) -> str:
    """Where only hooks have run, no prompt is stored to name a conversation by."""
    if session.title or session.recorded:
        return shortened(session.title or session.recorded or "")
    where = f" on {session.branch}" if session.branch else ""
    return f"A conversation with {session.agent or 'an agent'}{where}"


def diff_class(line: str) -> str:
    return next((kind for start, kind in _DIFF_LINES.items() if line.startswith(start)), "")
