"""Revises the first hits by what happened to them since: use, links and conflicts. Pure."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from cortex_memory.daemon.search.ranking import Ranked
from cortex_memory.daemon.store import uses

MOST_GAINED = 0.10
MOST_FADED = 0.05
WALKED_FROM = 3
WALKED_SHARE = 0.6
"""Of a hit's score, what a memory that is linked to it gets at least."""
STEP = 0.001

Facts = Mapping[str, Mapping[str, Any]]


def related(facts: Facts) -> set[str]:
    """The ids that `revised` may add."""
    ids: set[str] = set()
    for each in facts.values():
        ids.update(each["linked"], filter(None, [each["outdated_by"], each["superseded_by"]]))
    return ids


def revised(ranked: Sequence[Ranked], facts: Facts, shown: Container[str], now: datetime) -> list[Ranked]:
    """May add memories that were not ranked, if they are among those that may be `shown`."""
    items = {item.id: _by_use(item, facts[item.id], now) for item in ranked}
    for item in _ordered(items)[:WALKED_FROM]:
        for id in [id for id in facts[item.id]["linked"] if id in shown][:WALKED_FROM]:
            _lift(items, id, WALKED_SHARE * (item.score - item.shares.get("exact", 0)), "linked")
    # Oldest first, so that in a row of reversals each passes its place on to the next.
    for item in sorted(ranked, key=lambda item: facts[item.id]["at"]):
        for id in (facts[item.id]["outdated_by"], facts[item.id]["superseded_by"]):
            if id in shown and "exact" not in item.shares:
                _lift(items, id, items[item.id].score + STEP, "newer")
                if items[id].shares.get("newer"):  # it is as good an answer as the one that it outdates
                    items[id] = replace(items[id], candidate=items[item.id].candidate)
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
