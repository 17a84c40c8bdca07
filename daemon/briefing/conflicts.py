"""Warns of memories that a later one seems to reverse."""

from collections.abc import Sequence
from dataclasses import replace

from cortex_memory.daemon.briefing.packing import Item, Section
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.upkeep import links
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render import one_line

LISTED = 5


async def unresolved(ask: Ask) -> list[Section]:
    found = await links.conflicts(ask.services.pool, ask.project.id, LISTED)
    items = [Item(f"{_named(pair.newer)} may replace {_named(pair.older)}") for pair in found.conflicts]
    return [Section("Unresolved conflicts", items, found.total - len(items))]


async def marked(ask: Ask, sections: Sequence[Section]) -> list[Section]:
    """The warning goes on the line itself, so that no budget can show the memory without it."""
    ids = [item.id for section in sections for item in section.items if item.id]
    pairs = (await links.conflicts(ask.services.pool, ask.project.id, 100, ids)).conflicts if ids else []
    warnings = {pair.older.id: f" Possibly outdated by {_named(pair.newer)}" for pair in reversed(pairs)}
    return [
        replace(
            section, items=[replace(i, line=i.line + warnings.get(i.id or "", "")) for i in section.items]
        )
        for section in sections
    ]


def _named(memory: Memory) -> str:
    return f"[{memory.id}] {one_line(memory.title, 100)}"
