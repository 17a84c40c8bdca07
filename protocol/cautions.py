"""Decisions, risks and failed attempts in one line each, with the point on the line itself."""

import re

from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render import line, one_line

_POINT = 240


def decision(memory: Memory) -> str:
    return _pointed(memory, "Decided", "; ".join(memory.decisions or ()) or memory.choice or memory.body)


def risk(memory: Memory) -> str:
    return _pointed(memory, "Risk", "; ".join(memory.risks or ()) or memory.body)


def attempt(memory: Memory, revert: Memory | None) -> str:
    if not revert:
        return _pointed(memory, "Outcome", memory.body)
    reason = revert_reason(revert.body) or revert.title
    return _pointed(memory, f"Reverted by {(revert.sha or revert.id)[:10]}", reason)


def revert_reason(body: str) -> str:
    """A revert's message without the sentence that git put there."""
    return re.sub(r"This reverts commit (?:[0-9a-f]{7,64}+[,\s]*)++\.?", "", body).strip()


def _pointed(memory: Memory, label: str, point: str) -> str:
    return f"{line(memory)} {label}: {one_line(point, _POINT)}" if point.strip() else line(memory)
