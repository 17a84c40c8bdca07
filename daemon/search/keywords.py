"""How well the candidates' words match the query's terms. Pure.

Everything is worked out from tables of counts, with a row for each text and a column for each term.
"""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

K1 = 1.2
B = 0.75
SHORT_QUERY = 5
NEAR = 6


class Field:
    """Where the query's terms are in some texts, such as each candidate's title."""

    def __init__(self, texts: Sequence[str], terms: Sequence[str]) -> None:
        split = [text.split() for text in texts]
        self.lengths = np.array([len(text) for text in split])
        column_of = {term: column for column, term in enumerate(terms)}
        columns = np.fromiter(map(column_of.get, chain.from_iterable(split), repeat(-1)), np.intp)
        # One element for each occurrence of a term, in reading order.
        self.places = np.flatnonzero(columns >= 0)
        self.columns = columns[self.places]
        self.rows = np.repeat(np.arange(len(texts)), self.lengths)[self.places]
        self.counts: Floats = np.zeros((len(texts), len(terms)))
        np.add.at(self.counts, (self.rows, self.columns), 1.0)


def rarity(holders: Floats | float, among: float) -> Floats:
    """BM25's inverse document frequency."""
    holders = np.clip(holders, 1, max(among, 1))
    rarities: Floats = np.log1p((max(among, 1) - holders + 0.5) / (holders + 0.5))
    return rarities


def bm25(counts: Floats, lengths: Floats | Rows, rarities: Floats) -> Floats:
    """Near 1 only for a text that holds most of the query.

    Scores are not scaled to the best match, so a query whose words are hardly found leaves the decision to
    the other signals.
    """
    damping = K1 * (1 - B + B * lengths / max(float(lengths.mean()), 1))
    gains = (counts / (counts + damping[:, None]) * rarities).sum(axis=1)
    # No memory holds all of a long query, so what a good match can reach grows slower than the query.
    within_reach = float(rarities.sum()) * min(1, SHORT_QUERY / max(len(rarities), 1)) ** 0.6
    scores: Floats = gains / max(within_reach, 1e-9)
    return scores


def nearness(passages: Field, owners: Rows, asides: Mask, shares: Floats) -> Floats:
    """By memory: credit for each pair of the query's terms that it has within a few words of each other."""
    spoken = ~asides[passages.rows]
    places, rows, columns = passages.places[spoken], passages.rows[spoken], passages.columns[spoken]
    has_pair = np.zeros((owners[-1] + 1, len(shares), len(shares)), bool)
    for step in (1, 2, 3):  # each occurrence is held against the next three
        is_close = (places[step:] - places[:-step] <= NEAR) & (rows[step:] == rows[:-step])
        first = np.flatnonzero(is_close & (columns[step:] != columns[:-step]))
        one, other = np.sort([columns[first], columns[first + step]], axis=0)
        has_pair[owners[rows[first]], one, other] = True
    memories, one, other = np.nonzero(has_pair)
    return np.log1p(np.bincount(memories, np.minimum(shares[one], shares[other]), len(has_pair)))
