"""An export as one Markdown page for people to read.

The order is fixed, times are in UTC and nothing counts or dates the page, so a diff shows only what changed.
"""

import json
import re
from collections.abc import Iterable, Iterator

from cortex_memory.protocol.memories import OWN_FIELDS, Memory
from cortex_memory.protocol.render import printable

_HEADINGS = {"knowledge": "Knowledge", "episode": "Conversations"}
_ORDER = sorted(OWN_FIELDS, key=lambda kind: (kind == "episode", kind == "change", kind))


def page(project: str, export: Iterable[bytes]) -> Iterator[str]:
    """Forgotten and proposed memories are left out, and so are diffs and earlier wordings."""
    entries: dict[str, list[str]] = {kind: [] for kind in _ORDER}
    for record in map(json.loads, export):
        if record["record"] == "memory" and record.get("retired") not in ("forgotten", "proposed"):
            entries[record["kind"]].append(_entry(Memory(**record)))
    yield f"# {_inline(project)}\n"
    for kind, texts in entries.items():
        if texts:
            yield f"\n## {_HEADINGS.get(kind, f'{kind.capitalize()}s')}\n"
            yield from texts


def _entry(memory: Memory) -> str:
    facts = {
        "Id": memory.id,
        "Date": f"{memory.at:%Y-%m-%d}",
        "Status": memory.status != "active" and memory.status,
        "Replaced by": memory.superseded_by,
        "Category": memory.category,
        "Commit": memory.sha,
        "Due": memory.due and f"{memory.due:%Y-%m-%d %H:%M %Z}",
        "Author": memory.author,
        "Files": ", ".join(memory.paths),
        "Tags": ", ".join(memory.tags),
    }
    parts = [
        f"### {_inline(memory.title)}",
        "\n".join(f"- {label}: {_inline(value)}" for label, value in facts.items() if value),
        _quoted(memory.body),
        *(f"{name.capitalize()}:\n{_quoted(text)}" for name, text in memory.prose.items()),
    ]
    return "\n" + printable("\n\n".join(filter(None, parts))) + "\n"


def _inline(text: str) -> str:
    return re.sub(r"[\\`*\[<&]|\b_|_\b|#$", r"\\\g<0>", " ".join(text.split()))


def _quoted(text: str) -> str:
    """In a quote, a heading or an open code fence cannot take over the rest of the page."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())
