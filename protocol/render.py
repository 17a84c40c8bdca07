"""A memory as plain text, for agents and terminals."""

import re

from cortex_memory.protocol.limits import clip, tokens
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.recall import ContextOut, Hit

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PATHS_SHOWN = 8


def printable(text: str) -> str:
    """Stored text without the control characters that a terminal would obey."""
    return _CONTROLS.sub("", text)


def one_line(text: str, limit: int = 160) -> str:
    return clip(" ".join(printable(text[: 4 * limit]).split()), limit)


def line(item: Memory | Hit) -> str:
    """The title, then what a reader needs to weigh it and to ask for the rest."""
    facts = (
        getattr(item, "category", None) or item.kind,
        item.sha and item.sha[:10],
        f"{item.at.astimezone():%Y-%m-%d}",
        f"possibly outdated by {newer}" if (newer := getattr(item, "outdated_by", None)) else item.status,
        (due := getattr(item, "due", None)) and f"due {due.astimezone():%Y-%m-%d}",
        (end := getattr(item, "valid_to", None)) and f"until {end.astimezone():%Y-%m-%d}",
        "model-written" if item.origin == "model" else None,
        item.agent and f"by {one_line(item.agent, 40)}",
        one_line(item.key) if item.key.startswith("@session/") else None,
    )
    return f"[{item.id}] {one_line(item.title)} ({', '.join(filter(None, facts))})"


def entry(item: Memory | Hit, text: str, limit: int = 200) -> str:
    """For lists: the line, and the start of `text` below it."""
    return f"{line(item)}\n  {one_line(text, limit)}".rstrip()


def briefing(context: ContextOut, budget: int) -> str:
    """A briefing's text, with its notices if the budget has room for them."""
    nothing = "Budget too small." if context.left_out else "Nothing recorded."
    text = "\n".join([context.text or nothing, *context.notices])
    return text if tokens(text) <= budget else context.text


def details(memory: Memory, paths_shown: int = _PATHS_SHOWN) -> str:
    """What a memory says below its title, without the diff."""
    parts = [memory.body.strip()]
    for name, text in memory.prose.items():
        value = getattr(memory, name)
        parts.append(f"{name.capitalize()}: {'; '.join(value) if isinstance(value, list) else text}")
    if memory.paths:
        more = len(memory.paths) - paths_shown
        parts.append(f"Files: {', '.join(memory.paths[:paths_shown])}" + f" and {more} more" * (more > 0))
    if memory.superseded_by:
        parts.append(f"Replaced by: {memory.superseded_by}")
    return printable("\n".join(filter(None, parts)))


def whole(memory: Memory) -> str:
    """All of a memory, its diff last."""
    labels = {
        "Title": memory.title if one_line(memory.title) != memory.title else None,
        "Key": memory.key if memory.key not in (memory.id, memory.sha) else None,
        "Revision": memory.revision if memory.revision > 1 else None,
        "Commit": memory.sha,
        "Branch": memory.branch,
        "Author": memory.author,
        "Conversation": memory.session and f"@session/{memory.session}",
        "Tags": ", ".join(memory.tags),
        "Git data": memory.git_note,
    }
    facts = (f"{label}: {value}" for label, value in labels.items() if value)
    parts = (line(memory), details(memory, len(memory.paths)), *facts, memory.diff and f"\n{memory.diff}")
    return printable("\n".join(filter(None, parts)))
