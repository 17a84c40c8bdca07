"""BM25 over the index. Terms are ORed, and counted only among the memories that the search may see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from cortex_memory.daemon.recall.columns import Floats, Mask, Postings, Rows
from cortex_memory.daemon.recall.index import Index

K1 = 1.2
B = 0.75
ASIDE = 0.15
"""What a word in an assistant's turn counts for."""
MOST_TERMS = 48
ABS = 0.5
NEAR = 6
RARE = 100
MOST_CORRECTIONS = 6
SHORTEST_CORRECTED = 5


@dataclass(frozen=True)
class Matches:
    """Sparse counts: the query's term number `terms[i]` is `counts[i]` times in row `rows[i]`."""

    terms: Rows
    rows: Rows
    counts: Floats

    def merged(self) -> "Matches":
        """One element for each (term, row); equal pairs are already side by side."""
        is_first = np.ones(len(self.rows), bool)
        is_first[1:] = (self.rows[1:] != self.rows[:-1]) | (self.terms[1:] != self.terms[:-1])
        starts = np.flatnonzero(is_first)
        return Matches(self.terms[starts], self.rows[starts], np.add.reduceat(self.counts, starts))

    def rarity(self, terms: int, visible: Mask) -> Floats:
        holders = np.bincount(self.terms, minlength=terms)
        return np.log1p((np.count_nonzero(visible) - holders + 0.5) / (holders + 0.5))

    def bm25(self, rarity: Floats, lengths: Floats, visible: Mask) -> Floats:
        """From 0 to 1. The best match nears 1 only if it holds most of the query, so that a query whose
        words are hardly found leaves the decision to the other signals."""
        average = max(float((lengths * visible).sum()) / max(np.count_nonzero(visible), 1), 1.0)
        damping = K1 * (1 - B + B / average * lengths[self.rows])
        gains = rarity[self.terms] * self.counts / (self.counts + damping)
        scores = np.bincount(self.rows, gains, len(lengths))
        scale: float = max(scores.max(initial=0) ** (1 - ABS) * rarity.sum() ** ABS, 1e-9)
        return scores / scale


class Keywords:
    """Where one query's terms are, and the scores that follow from it."""

    def __init__(self, index: Index, asked: Sequence[str], visible: Mask) -> None:
        self._index, self._visible = index, visible
        corrected = corrections(index, asked)
        self._terms = terms = rarest(index, [corrected.get(term, term) for term in asked])
        self._in_sight = visible[index.owner.values]
        self._occurrences, self._numbers = _occurrences(index.terms, terms, self._in_sight)
        self._in_passages = found = _counted(self._occurrences, self._numbers)
        counts = found.counts * np.where(index.aside.values[found.rows], ASIDE, 1)
        self._in_memories = Matches(found.terms, index.owner.values[found.rows], counts).merged()
        self._rarity = found.rarity(len(terms), self._in_sight)
        self._share = self._rarity / max(self._rarity.sum(), 1e-9)
        self._in_anchors = _counted(*_occurrences(index.anchors, terms, visible))

    def whole(self) -> Floats:
        lengths = self._index.spoken_length.values + ASIDE * self._index.aside_length.values
        rarity = self._in_memories.rarity(len(self._terms), self._visible)
        return self._in_memories.bm25(rarity, lengths, self._visible)

    def passages(self) -> Floats:
        return self._in_passages.bm25(self._rarity, self._index.terms.lengths.values, self._in_sight)

    def titles(self) -> Floats:
        found = _counted(*_occurrences(self._index.titles, self._terms, self._visible))
        return found.bm25(self._rarity, self._index.titles.lengths.values, self._visible)

    def anchors(self) -> Floats:
        rarity = self._in_anchors.rarity(len(self._terms), self._visible)
        return self._in_anchors.bm25(rarity, self._index.anchors.lengths.values, self._visible)

    def nearness(self, among: Mask) -> Floats:
        """Credit for each pair of the query's terms that a memory has within a few words of each other."""
        owners = self._index.owner.values
        passages = self._occurrences >> Postings.PLACE_BITS
        kept = np.flatnonzero(among[owners[passages]] & ~self._index.aside.values[passages])
        kept = kept[np.argsort(self._occurrences[kept])]
        places, numbers, passages = self._occurrences[kept], self._numbers[kept], passages[kept]
        shape, pairs = (len(among), MOST_TERMS, MOST_TERMS), []
        for step in range(1, 4):
            close = (places[step:] - places[:-step] <= NEAR) & (passages[step:] == passages[:-step])
            first = np.flatnonzero(close & (numbers[step:] != numbers[:-step]))
            pair = np.sort([numbers[first], numbers[first + step]], axis=0)
            pairs.append(np.ravel_multi_index((owners[passages[first]], *pair), shape))
        rows, one, other = np.unravel_index(np.unique(np.concatenate(pairs)), shape)
        return np.log1p(np.bincount(rows, np.minimum(self._share[one], self._share[other]), len(among)))

    def first_and_last_use(self) -> tuple[Floats, Floats]:
        """Credit for being among the first, and among the latest, to use the query's rare terms."""
        found = self._in_memories
        holders = np.bincount(found.terms, minlength=len(self._terms))
        rare = holders[found.terms] <= RARE
        terms, rows = found.terms[rare], found.rows[rare]
        rows = rows[np.lexsort((self._index.at.values[rows], terms))]
        place = np.arange(len(terms)) - np.searchsorted(terms, terms)
        first, last = (
            np.bincount(rows, self._share[terms] / rank**0.7, len(self._visible))
            for rank in (place + 1, holders[terms] - place)
        )
        return first, last

    def coverage(self) -> tuple[Floats, float]:
        """The share of the query that each memory holds, and that any does. Rare terms count more."""
        held = np.zeros((2, len(self._visible)))
        for field, found in zip(held, (self._in_memories, self._in_anchors), strict=True):
            np.add.at(field, found.rows, self._share[found.terms])
        known = np.zeros(len(self._terms), bool)
        known[self._in_memories.terms] = known[self._in_anchors.terms] = True
        return held.max(axis=0), float(self._share[known].sum())


def _occurrences(postings: Postings, terms: Sequence[str], visible: Mask) -> tuple[Rows, Rows]:
    """Each visible occurrence, and the number of its term."""
    found = postings.occurrences(*terms)
    numbers = np.repeat(np.arange(len(terms)), [postings.count(term) for term in terms])
    seen = visible[found >> Postings.PLACE_BITS]
    return found[seen], numbers[seen]


def _counted(occurrences: Rows, numbers: Rows) -> Matches:
    return Matches(numbers, occurrences >> Postings.PLACE_BITS, np.ones(len(numbers), np.float32)).merged()


def rarest(index: Index, terms: Sequence[str]) -> list[str]:
    """The distinct terms; a long query keeps the rarest of those that something holds."""
    distinct = list(dict.fromkeys(terms))
    if len(distinct) <= MOST_TERMS:
        return distinct
    return sorted(distinct, key=lambda term: index.terms.count(term) or np.inf)[:MOST_TERMS]


def corrections(index: Index, terms: Sequence[str]) -> dict[str, str]:
    """For words that nothing holds, the commonest known word one slip away (two, for long words)."""
    unknown = [
        term
        for term in dict.fromkeys(terms)
        if len(term) >= SHORTEST_CORRECTED
        and term.isalpha()
        and not (index.terms.count(term) or index.anchors.count(term))
    ]
    found = {}
    for term in unknown[:MOST_CORRECTIONS]:
        slips = 1 if len(term) < 8 else 2
        lengths = range(len(term) - slips, len(term) + slips + 1)
        known = [word for length in lengths for word in index.spellings.get((term[0], length), ())]
        if near := process.extract(term, known, scorer=OSA.distance, score_cutoff=slips, limit=None):
            found[term] = min(near, key=lambda match: (match[1], -index.terms.count(match[0]), match[0]))[0]
    return found
