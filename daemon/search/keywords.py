"""BM25 over the index. Terms are ORed, and counted only among the memories that the search may see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from cortex_memory.daemon.search.columns import Floats, Mask, Postings, Rows
from cortex_memory.daemon.search.index import Index

K1 = 1.2
B = 0.75
ASIDE = 0.1
"""What a word in an assistant's turn counts for."""
MOST_TERMS = 48
SHORT_QUERY = 5
NEAR = 6
RARE = 100
"""A term is rare if at most this many memories hold it."""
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
        holders = np.bincount(self.terms, minlength=terms).clip(1)
        rarity: Floats = np.log1p((_many(visible) - holders + 0.5) / (holders + 0.5))
        return rarity

    def bm25(self, rarity: Floats, lengths: Floats, visible: Mask) -> Floats:
        """Near 1 only for a row that holds most of the query. Scores are not scaled to the best match,
        so a query whose words are hardly found leaves the decision to the other signals."""
        average = max(float((lengths * visible).sum()) / _many(visible), 1.0)
        damping = K1 * (1 - B + B / average * lengths[self.rows])
        gains = rarity[self.terms] * self.counts / (self.counts + damping)
        # No memory holds all of a long query, so what a good match can reach grows slower than the query.
        within_reach = float(rarity.sum()) * min(1.0, SHORT_QUERY / max(len(rarity), 1)) ** 0.6
        scores: Floats = np.bincount(self.rows, gains, len(lengths)) / max(within_reach, 1e-9)
        return scores


class Keywords:
    """Where one query's terms are, and the scores that follow from it."""

    def __init__(self, index: Index, asked: Sequence[str], visible: Mask) -> None:
        self._index, self._visible = index, visible
        corrected = corrections(index, asked)
        self.terms = terms = rarest(index, [corrected.get(term, term) for term in asked])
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
        rarity = self._in_memories.rarity(len(self.terms), self._visible)
        return self._in_memories.bm25(rarity, lengths, self._visible)

    def passages(self) -> Floats:
        return self._in_passages.bm25(self._rarity, self._index.terms.lengths.values, self._in_sight)

    def titles(self) -> Floats:
        found = _counted(*_occurrences(self._index.titles, self.terms, self._visible))
        return found.bm25(self._rarity, self._index.titles.lengths.values, self._visible)

    def anchors(self) -> Floats:
        rarity = self._in_anchors.rarity(len(self.terms), self._visible)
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

    def first_use(self) -> Floats:
        """Credit for being among the first to use the query's rare terms: there a thing was introduced."""
        found = self._in_memories
        rare = np.bincount(found.terms)[found.terms] <= RARE
        terms, rows = found.terms[rare], found.rows[rare]
        rows = rows[np.lexsort((self._index.at.values[rows], terms))]
        rank = 1 + np.arange(len(terms)) - np.searchsorted(terms, terms)
        return np.bincount(rows, self._share[terms] / rank**0.7, len(self._visible)).astype(float)

    def coverage(self) -> Floats:
        """The share of the query that each memory holds. Rare terms count more."""
        text, anchors = (
            np.bincount(found.rows, self._share[found.terms], len(self._visible))
            for found in (self._in_memories, self._in_anchors)
        )
        return np.maximum(text, anchors).astype(float)

    def holds(self, rows: Rows) -> tuple[Mask, Floats]:
        """A table of the query's terms by the sorted `rows` that hold them, and each term's share."""
        table = np.zeros((len(self.terms), len(rows)), bool)
        for found in (self._in_memories, self._in_anchors):
            inside = np.isin(found.rows, rows, kind="table")
            table[found.terms[inside], np.searchsorted(rows, found.rows[inside])] = True
        return table, self._share


def _many(visible: Mask) -> int:
    return max(int(np.count_nonzero(visible)), 1)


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
