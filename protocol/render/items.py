"""One item as plain text, for agents and terminals."""

from dataclasses import dataclass

from cortex_memory.protocol.items import OUTDATED, Item, Marks
from cortex_memory.protocol.memories import FINISHED, FOCUS, NOT_IN_FORCE, Memory
from cortex_memory.protocol.render.text import one_line, printable
from cortex_memory.protocol.search import Hit

_PATHS_SHOWN = 8
_POINT_BYTES = 240
_NOT_HOLDING = ("superseded", OUTDATED, *NOT_IN_FORCE)


@dataclass(frozen=True)
class Mark:
    name: str  # such as `reverted`
    detail: str = ""  # such as `by 1a2b3c4d5e: It broke uploads`
    ref: str | None = None  # the memory or commit that the detail names

    def __str__(self) -> str:
        return f"{self.name} {self.detail}".strip()


def marks(item: object) -> list[Mark]:
    """What a reader must know before relying on an item. Every surface shows exactly these."""
    if not isinstance(item, Marks):
        return []
    found = []
    if item.outdated_by:
        title = one_line(item.outdated_by_title or "", 100)
        found.append(Mark("possibly outdated", f"by {item.outdated_by}: {title}", item.outdated_by))
    for old in item.replaces or ():
        found.append(Mark("replaces", f"{old.id}: {one_line(old.title, 100)}", old.id))
    if item.reverted_by:
        reason = one_line(item.revert_reason or "", _POINT_BYTES)
        found.append(Mark("reverted", f"by {item.reverted_by[:10]}: {reason}", item.reverted_by))
    if item.checkout and item.checkout != "current" and not _repeats_revert(item):
        found.append(Mark(item.checkout, item.checkout_detail or "", item.checkout_commit))
    if item.overdue:
        found.append(Mark("overdue"))
    if item.upcoming:
        found.append(Mark("not yet true"))
    if item.personal:
        found.append(Mark("personal"))
    return found


def _repeats_revert(item: Marks) -> bool:
    return item.checkout == "reverted" and bool(item.reverted_by)


def point(item: Item) -> tuple[str, str] | None:
    """The label and the words that an item is listed for, such as a change's risks under "Risks"."""
    if item.point == "decided":
        label, words = "Decided", "; ".join(item.decisions or ()) or item.choice or item.body
    elif item.point == "risk":
        label, words = "Risk", "; ".join(item.risks or ()) or item.body
    elif item.kind == "decision":  # its status, rejected, is the outcome
        return None
    elif item.point == "outcome" and not item.reverted_by:  # a revert's mark gives the outcome
        label, words = "Outcome", item.body
    else:
        return None
    return (label, one_line(words, _POINT_BYTES)) if words.strip() else None


def byline(item: Memory | Hit) -> str:
    """Who wrote it: `Ann Lee`, `codex`, or `codex for Ann Lee`."""
    names = [one_line(name, 40) for name in (item.agent, item.author) if name]
    return " for ".join(dict.fromkeys(names))


def line(item: Memory | Hit) -> str:
    """The title, then what a reader needs to weigh it and to ask for the rest."""
    words = [f"[{item.id}]"]
    if item.kind == "commitment" and item.key == FOCUS and item.status not in FINISHED:
        words.append("Focus:")
    words += [one_line(item.title), f"({', '.join(_facts(item))})"]
    words += [f"[{mark}]" for mark in marks(item)]
    # Someone who searches is asking just that. But beside "superseded", it would read as "still holds".
    if isinstance(item, Hit) and item.checkout == "current" and item.status not in _NOT_HOLDING:
        words.append("[current]")
    if isinstance(item, Item) and (said := point(item)):
        words.append(f"{said[0]}: {said[1]}")
    return " ".join(words)


def _facts(item: Memory | Hit) -> list[str]:
    facts = [item.category or item.kind]
    if item.sha:
        facts.append(item.sha[:10])
    if isinstance(item, Marks) and item.place:
        facts.append(one_line(item.place))
    facts.append(f"{item.at.astimezone():%Y-%m-%d}")
    if item.status not in ("active", OUTDATED):  # the first goes without saying, and the second is a mark
        facts.append(item.status)
    if item.due:
        facts.append(f"due {item.due.astimezone():%Y-%m-%d}")
    if item.valid_to:
        facts.append(f"until {item.valid_to.astimezone():%Y-%m-%d}")
    if item.origin == "model":
        facts.append("model-written")
    if who := byline(item):
        facts.append(f"by {who}")
    if item.key.startswith("@session/"):
        facts.append(one_line(item.key))
    return facts


def entry(item: Memory | Hit, text: str, limit: int = 200) -> str:
    """For lists: the line, and the start of `text` below it."""
    return f"{line(item)}\n  {one_line(text, limit)}".rstrip()


def listing(memories: list[Item]) -> str:
    return "\n".join(entry(memory, memory.text) for memory in memories)


def rest(memory: Memory) -> dict[str, str]:
    """What a memory says beyond its title and its point, by label. The body's label is empty."""
    parts = {"": memory.body.strip()}
    for name, text in memory.prose.items():
        is_list = isinstance(getattr(memory, name), list)
        parts[name.capitalize()] = text.replace("\n", "; ") if is_list else text
    said = point(memory) if isinstance(memory, Item) else None
    on_the_line = said[1].split() if said else []
    return {label: text for label, text in parts.items() if text and text.split() != on_the_line}


def details(memory: Memory, paths_shown: int = _PATHS_SHOWN) -> str:
    """What goes below a memory's line, without the diff."""
    lines = [f"{label}: {text}" if label else text for label, text in rest(memory).items()]
    if memory.paths and paths_shown:
        files = ", ".join(memory.paths[:paths_shown])
        if len(memory.paths) > paths_shown:
            files += f" and {len(memory.paths) - paths_shown} more"
        lines.append(f"Files: {files}")
    if memory.superseded_by:
        lines.append(f"Replaced by: {memory.superseded_by}")
    return printable("\n".join(lines))


def whole(memory: Memory) -> str:
    """All of a memory, its diff last."""
    facts = {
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
    parts = [line(memory), details(memory, len(memory.paths))]
    parts += [f"{label}: {value}" for label, value in facts.items() if value]
    if memory.diff:
        parts.append(f"\n{memory.diff}")
    return printable("\n".join(filter(None, parts)))
