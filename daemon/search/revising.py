"""Revises the first hits by what happened to them since: use, links and later word. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from cortex_memory.daemon.search import later
from cortex_memory.daemon.search.columns import Floats, Mask
from cortex_memory.daemon.search.index import Index
from cortex_memory.daemon.search.ranking import Ranked
from cortex_memory.daemon.store import uses

NOTES = ("decision", "knowledge")
MOST_GAINED = 0.10
MOST_FADED = 0.05
WALKED_FROM = 3
WALKED_SHARE = 0.6
"""Of a hit's score, what a memory that is linked to it gets at least."""
STEP = 0.001

Facts = Mapping[str, Mapping[str, Any]]
Challengers = Mapping[str, later.Closeness]


@dataclass(frozen=True)
class View:
    """What one search sees."""

    index: Index
    visible: Mask
    query: str
    vector: Floats | None
    now: datetime

    def sees(self, id: str) -> bool:
        row = self.index.row_of.get(id, len(self.visible))
        return row < len(self.visible) and bool(self.visible[row])


def is_note(kind: str, origin: str) -> bool:
    """Something that was written down to be followed, and so can be withdrawn."""
    return kind == "decision" or (kind == "knowledge" and origin in ("agent", "user"))


def challengers(view: View, ranked: Sequence[Ranked]) -> Challengers:
    """The decisions that may have taken the place of the first hit."""
    if not ranked or "exact" in ranked[0].shares:
        return {}
    return later.successors(view.index, view.visible, ranked[0].id, view.vector)


def revised(view: View, ranked: Sequence[Ranked], rivals: Challengers, facts: Facts) -> list[Ranked]:
    """May add memories that were not ranked."""
    items = {item.id: _by_use(item, facts[item.id], view.now) for item in ranked}
    for item in _ordered(items)[:WALKED_FROM]:
        for id in [id for id in facts[item.id]["linked"] if view.sees(id)][:WALKED_FROM]:
            _lift(items, id, WALKED_SHARE * (item.score - item.shares.get("exact", 0)), "linked")
    for first in ranked[:1]:
        read = [(facts[id], near) for id, near in rivals.items() if id in facts and near.to == first.id]
        if newer := later.latest_word(facts[first.id], read, view.query):
            _lift(items, newer, items[first.id].score + STEP, "newer")
    for item in sorted(ranked, key=lambda item: facts[item.id]["at"]):
        for id in filter(view.sees, (facts[item.id]["outdated_by"], facts[item.id]["superseded_by"])):
            if "exact" not in item.shares:
                _lift(items, id, items[item.id].score + STEP, "newer")
    return _ordered(items)


def _by_use(item: Ranked, facts: Mapping[str, Any], now: datetime) -> Ranked:
    used = list(zip(facts["used_at"] or (), facts["helped"] or (), strict=True))
    change = MOST_GAINED * uses.activation(used, now)
    if not facts["pinned"] and (facts["kind"], facts["status"]) != ("decision", "active"):
        change -= MOST_FADED * uses.neglect(max([facts["updated_at"], *(at for at, _ in used)]), now)
    return _added(item, change * abs(item.score - item.shares.get("exact", 0)), "use") if change else item


def _lift(items: dict[str, Ranked], id: str, score: float, why: str) -> None:
    item = items.get(id, Ranked(id, 0, 0, {}))
    if score > item.score:
        items[id] = _added(item, score - item.score, why)


def _added(item: Ranked, share: float, why: str) -> Ranked:
    return replace(
        item, score=item.score + share, shares=item.shares | {why: item.shares.get(why, 0) + share}
    )


def _ordered(items: Mapping[str, Ranked]) -> list[Ranked]:
    return sorted(items.values(), key=lambda item: -round(item.score, 6))
