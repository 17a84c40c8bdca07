"""Warns of memories that may no longer hold."""

from collections.abc import Sequence
from dataclasses import replace

from cortex_memory.daemon.briefing.packing import Item, Section
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.upkeep import links
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render import one_line

SQL = load_queries(__name__)
LISTED = 5


async def unresolved(ask: Ask) -> list[Section]:
    found = await links.conflicts(ask.services.pool, ask.project.id, LISTED)
    items = [Item(f"{_named(pair.newer)} may replace {_named(pair.older)}") for pair in found.conflicts]
    return [Section("Unresolved conflicts", items, found.total - len(items))]


async def marked(ask: Ask, sections: Sequence[Section], branches: bool = False) -> list[Section]:
    """The warning goes on the line itself, so that no budget can show the memory without it.

    `branches` is for a reader that runs no git, and so cannot tell whether another branch has been merged.
    """
    db, project_id = ask.services.pool, ask.project.id
    if not (ids := [item.id for section in sections for item in section.items if item.id]):
        return list(sections)
    pairs = (await links.conflicts(db, project_id, 100, ids)).conflicts
    warnings = {pair.older.id: f"Possibly outdated by {_named(pair.newer)}" for pair in reversed(pairs)}
    for id, branch, revert in await db.fetch(SQL["changes"], project_id, ids):
        if revert:
            warnings[id] = f"Reverted by {revert[:10]}"
        elif branches and branch and branch != ask.request.branch:
            warnings.setdefault(id, f"[recorded on branch {one_line(branch, 60)}]")
    return [
        replace(section, items=[_warned(item, warnings.get(item.id or "", "")) for item in section.items])
        for section in sections
    ]


def _warned(item: Item, warning: str) -> Item:
    return item if warning in item.line else replace(item, line=f"{item.line} {warning}")


def _named(memory: Memory) -> str:
    return f"[{memory.id}] {one_line(memory.title, 100)}"
