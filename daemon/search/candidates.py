"""Has Postgres pick a few hundred candidates for a question, and reads what the ranker needs of them.

The work is bounded, whatever the project's size. A GIN index gives all holders of a term, in no order, so
only the rarest terms are looked up alone. Commoner ones are looked up with others, and among the newest.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search.keywords import rarity
from cortex_memory.daemon.search.questions import LATEST, Question, Scope
from cortex_memory.daemon.search.signals import Candidate, Holders, Meaning
from cortex_memory.daemon.store.index_rows import any_of
from cortex_memory.protocol import identifiers

SQL = load_queries(__name__)
ROWS_FOR_TERMS = 3000
ROWS_FOR_FILES = 3000
ROWS_FOR_A_PAIR = 300
ENTRIES_FOR_PAIRS = 200_000
"""Of the index. Passing over one costs far less than reading a row."""
NEWEST = 300
FEW_TERMS = 8
LARGE = 50_000
"""Memories. In a smaller project a long query has rare terms enough, and reading more finds no more."""
PER_SOURCE = 40
MOST_COUNTED = 5000
"""A filter that leaves more memories than this is taken to leave them all."""
CITING = 30
"""Of each source's candidates, how many bring along what they cite."""


@dataclass(frozen=True)
class View:
    """One project, as far as a search may see it."""

    project_id: int
    scope: Scope
    memories: int
    """In the whole project."""
    visible: int

    @property
    def arguments(self) -> tuple[Any, ...]:
        """The first six of each query that filters."""
        scope = self.scope
        facets = " & ".join(any_of(self.project_id, lexemes) for lexemes in scope.facets)
        return self.project_id, scope.states, scope.since, scope.until, scope.valid_at, facets or None


@dataclass(frozen=True)
class Probe:
    """One look-up in the full-text index."""

    query: str
    weight: float
    rows: int
    """The most that it may read. With none, it looks only among the newest memories."""
    is_file: bool = False
    is_common: bool = False
    """More memories hold it than it may read, so it looks among the newest first."""


@dataclass(frozen=True)
class Matched:
    sources: list[list[str]]
    """The ids that each source puts forward, best first."""
    terms: list[Holders]
    files: list[Holders]


async def view(db: Db, project_id: int, scope: Scope, memories: int) -> View:
    whole = View(project_id, scope, memories, visible=memories)
    if not scope.is_filtered:
        return whole
    query = SQL["count_with_facets"] if scope.facets else SQL["count_in_time"]
    visible = await db.fetchval(query, *whole.arguments, MOST_COUNTED)
    return View(project_id, scope, memories, visible) if visible < MOST_COUNTED else whole


async def matching(db: Db, view: View, question: Question) -> Matched:
    """The candidates by words, files and dates, and who holds each term and file."""
    sought = [*([term] for term in question.terms), *question.files]
    counts = [sum(question.counts[lexeme] for lexeme in lexemes) for lexemes in sought]
    probes = _probes(view, sought, counts, len(question.terms))
    [row] = await db.fetch(
        SQL["matching"],
        *view.arguments,
        [probe.query for probe in probes],
        [probe.weight for probe in probes],
        [probe.rows for probe in probes],
        [probe.is_file for probe in probes],
        *(question.period or (LATEST, LATEST)),
        question.now,
        NEWEST,
        max(PER_SOURCE, question.limit),
        [probe.is_common for probe in probes],
    )
    # Under a wide filter `visible` is the whole project's, so the counts that go with it must be too.
    can_count = not view.scope.is_filtered or view.visible < MOST_COUNTED
    holders = []
    for number, (probe, count) in enumerate(zip(probes, counts, strict=False), 1):
        seen, newest_first = row["holders"].get(str(number), (0, None))
        if probe.is_common and not probe.is_file:  # its first users were not reached
            newest_first = None
        is_exact = can_count and seen < probe.rows
        expected = count * view.visible / max(view.memories, 1)
        holders.append(Holders(seen if is_exact else max(seen, expected), newest_first or []))
    sources = [row[name] for name in ("by_words", "by_files", "recent", "written")]
    return Matched(sources, holders[: len(question.terms)], holders[len(question.terms) :])


def _probes(view: View, sought: Sequence[Sequence[str]], counts: Sequence[float], terms: int) -> list[Probe]:
    """One for each term and then each file, in their order, and after those the common terms with others."""
    # The index applies facets itself, so they spare rows. A range of time does not.
    share = view.visible / max(view.memories, 1) if view.scope.facets else 1
    costs = [share * count for count in counts]
    rows_for_terms, entries_for_pairs = ROWS_FOR_TERMS, ENTRIES_FOR_PAIRS
    if terms > FEW_TERMS and view.memories < LARGE:
        rows_for_terms, entries_for_pairs = rows_for_terms // 2, entries_for_pairs // 5
    allowed = [*_allowances(costs[:terms], rows_for_terms), *_allowances(costs[terms:], ROWS_FOR_FILES)]
    probes = []
    for number, lexemes in enumerate(sought):
        is_file = number >= terms
        weight = math.log1p(view.memories / max(counts[number], 1))
        if not is_file:
            weight = float(rarity(counts[number], view.memories))
        is_common = costs[number] >= allowed[number]
        probes.append(Probe(any_of(view.project_id, lexemes), weight, allowed[number], is_file, is_common))

    common = [number for number in range(terms) if probes[number].is_common]
    common.sort(key=counts.__getitem__)
    rare = [number for number in range(terms) if not probes[number].is_common]
    # In a short query the rare terms alone may not tell their holders apart, so the common ones must count.
    if terms <= FEW_TERMS and sum(costs[number] for number in rare) > PER_SOURCE:
        any_rare = " | ".join(probes[number].query for number in rare)
        for number in common:
            probes.append(
                Probe(f"({any_rare}) & {probes[number].query}", probes[number].weight, ROWS_FOR_TERMS)
            )

    entries = 0.0
    # Pairs of the rarest come first: 1 and 2, then 1 and 3, 2 and 3, 1 and 4.
    for first, second in sorted(combinations(common, 2), key=lambda pair: counts[pair[1]]):
        entries += counts[first] + counts[second] + 20 * ROWS_FOR_A_PAIR
        if entries > entries_for_pairs:
            break
        one, other = probes[first], probes[second]
        weight = one.weight + other.weight
        if len(common) > 2:  # a memory that holds three of them has each in two pairs
            weight /= 2
        probes.append(Probe(f"{one.query} & {other.query}", weight, ROWS_FOR_A_PAIR))
    return probes


def _allowances(costs: Sequence[float], budget: int) -> list[int]:
    """How many rows each may read. The cheapest are served while the budget lasts, and one always is."""
    allowed, spent = [0] * len(costs), 0.0
    for number in sorted(range(len(costs)), key=costs.__getitem__):
        if spent and spent + costs[number] > budget:
            break
        allowed[number] = budget
        spent += costs[number]
    return allowed


async def cited(
    db: Db, project_id: int, ids: Collection[str], same_instant: bool = True
) -> dict[str, list[str]]:
    """By id, the memories that each follows up: earlier ones, and perhaps those of the same instant."""
    return {row["id"]: row["cited"] for row in await db.fetch(SQL["cited"], project_id, ids, same_instant)}


async def fetch(
    db: Db, view: View, question: Question, matched: Matched, near: Mapping[str, int], meaning: Meaning | None
) -> list[Candidate]:
    """The sources' memories and what the best of them cite, as far as the search may see those."""
    sources = [question.named, *matched.sources]
    cites = await cited(
        db, view.project_id, {id for source in (list(near), *sources) for id in source[:CITING]}
    )
    wanted = {id for source in (*sources, *cites.values()) for id in source}
    ids = sorted(wanted.union(near))
    files = [any_of(view.project_id, lexemes) for lexemes in question.files]
    model, vector, centre = (meaning.model, meaning.vector, meaning.centre) if meaning else (None, None, None)
    asked = (ids, files, question.terms, model, vector, centre, [near.get(id) for id in ids])
    numbers = list(map(identifiers.number, question.identifiers))
    rows = await db.fetch(SQL["fetch"], *view.arguments, *asked, question.identifiers, numbers)
    found = [Candidate._make([*row, cites.get(row["id"], ())]) for row in rows]
    # In a small project every memory is among the nearest, even one with nothing in common with the query.
    return [each for each in found if each.id in wanted or max(filter(None, each.cosines), default=0) > 0]


async def shown(db: Db, view: View, ids: Collection[str], with_history: bool) -> set[str]:
    """Those of `ids` that may be hits."""
    rows = await db.fetch(SQL["states"], *view.arguments, ids) if ids else []
    return {row["id"] for row in rows if with_history or row["state"] == "live"}
