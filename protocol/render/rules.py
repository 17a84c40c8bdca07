"""The block of pinned notes and rules that `cortex export --into` keeps in a file such as AGENTS.md."""

import json
import re
from collections.abc import Iterable

from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.memories import NOT_IN_FORCE, Memory
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.trails import DOCS_AGENT

MOST_LINES = 40  # with the marks
_BEGIN = "<!-- cortex: begin. Written by `cortex export --into`, which overwrites edits here. -->"
_END = "<!-- cortex: end -->"
# At the start of a line, which `^` would miss after a lone CR.
_MARK = re.compile(r"(?i)(?<![^\r\n])[ \t]*<!--[ \t]*cortex:[ \t]*(begin|end)\b[^\r\n]*")


def chosen(export: Iterable[bytes]) -> list[Memory]:
    """Pinned notes, then rules, each oldest first. A teammate's rule counts once it is accepted here."""
    memories, unaccepted = [], set()
    for record in map(json.loads, export):
        if record["record"] == "memory" and (record.get("pinned") or record.get("forbid")):
            memories.append(Memory(**record))
        elif record["record"] == "offer" and record["type"] == "rule" and not record.get("accepted"):
            unaccepted.add(record["memory_id"])
    found = []
    for memory in memories:
        is_in_force = not memory.retired and memory.status not in NOT_IN_FORCE
        is_in_a_file = memory.agent == DOCS_AGENT  # agents can read that themselves
        if is_in_force and not is_in_a_file and (memory.pinned or memory.id not in unaccepted):
            found.append(memory)
    return sorted(found, key=lambda memory: (not memory.pinned, memory.at, memory.id))


def block(memories: list[Memory]) -> str:
    lines = [_line(memory) for memory in memories] or ["Nothing is pinned, and there is no rule."]
    room = MOST_LINES - 4
    if len(lines) > room:
        lines[room - 1 :] = [f"- {len(lines) - room + 1:,} more do not fit here."]
    return "\n".join([_BEGIN, "## Pinned notes and rules", "", *lines, _END])


def _line(memory: Memory) -> str:
    words = [_prose(memory.title, 200)]
    if memory.forbid:
        words.append(f"New code must not hold {_codes(memory.forbid, ' or ')}.")
    if reason := memory.choice or memory.body or memory.context:
        words.append(_prose(reason, 300))
    if memory.paths:
        words.append(f"In {_codes(memory.paths, ', ')}.")
    if len(words) > 1 and not words[0].endswith((".", "!", "?", ":")):
        words[0] += "."
    return f"- [{memory.id}] {' '.join(words)}"


def _prose(text: str, limit: int) -> str:
    """It can open no comment or link, and an agent client does not take `@notes.md` for a file to load."""
    return re.sub(r"[\\`<\[@]", r"\\\g<0>", one_line(text, limit))


def _codes(texts: list[str], separator: str) -> str:
    spans = []
    for text in (one_line(text, 200) for text in texts[:8]):
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        spans.append(f"{fence} {text} {fence}" if "`" in text else f"`{text}`")
    if len(texts) > 8:
        spans.append(f"{len(texts) - 8} more")
    return separator.join(spans)


def with_block(text: str, new: str) -> str:
    """The file's text with `new` in place of its block, or at its end."""
    marks = list(_MARK.finditer(text))
    if not marks:
        gap = "\n" * (2 - min(2, len(text) - len(text.rstrip("\n")))) if text else ""
        return f"{text}{gap}{new}\n"
    if [mark[1].lower() for mark in marks] != ["begin", "end"]:
        raise Invalid("it does not have one `cortex: begin` line and then one `cortex: end` line")
    return text[: marks[0].start()] + new + text[marks[1].end() :]


def without_block(text: str) -> str:
    """For an import, to which the block is no news. One that has lost its end runs to the end of the text."""
    kept, start = [], 0
    is_inside = False
    for mark in _MARK.finditer(text):
        if not is_inside:
            kept.append(text[start : mark.start()])
        is_inside, start = mark[1].lower() == "begin", mark.end()
    return "".join(kept if is_inside else [*kept, text[start:]])
