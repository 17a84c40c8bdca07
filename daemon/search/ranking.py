"""Turns candidates' signals into an order. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cortex_memory.daemon.search.keywords import Floats
from cortex_memory.daemon.search.signals import Measures
from cortex_memory.protocol.memories import Rival

Weights = Mapping[str, float]
Shares = dict[str, Floats]
"""By signal, what it adds to each candidate's score."""

DEFAULT_WEIGHTS: Weights = {
    "keywords": 2.6,
    "title": 1.0,
    "anchors": 1.0,
    "identifiers": 4.0,
    "nearness": 3.2,
    "first_use": 1.3,
    "vectors": 3.2,
    "rewording": 4.2,
    "passage": 2.9,
    "paths": 2.2,
    "history": 1.4,
    "links": 1.5,
    "age": 1.2,
    "size": 1.0,
    "length": 0.5,
    "dates": 2.6,
    "standing": 5.0,
}
EXACT = 100.0
"""Added for a memory that the query names, which puts it above any other."""
RRF_K = 60
RERANKED = 10
RERANK_WEIGHT = 0.4


@dataclass(frozen=True)
class Ranked:
    id: str
    score: float
    position: int
    """Of the passage to show."""
    shares: dict[str, float]
    """What each signal adds to the score."""
    candidate: int | None = None
    """The number of the candidate whose match put it here. None for one that is only linked to a match."""
    replaces: tuple[Rival, ...] = ()
    """The superseded memories that the search found, and that this one stands for."""


def summed(found: Measures, weights: Weights) -> Shares:
    return {name: weight * found.signals[name] for name, weight in weights.items()}


def reciprocal_ranks(found: Measures) -> Shares:
    shares: Shares = {}
    for name in ("keywords", "vectors", "paths"):
        values = found.signals[name]
        ranks = 1 + np.searchsorted(np.sort(-values), -values)
        shares[name] = (values > 0) / (RRF_K + ranks)
    return shares


def best(found: Measures, shares: Shares, limit: int) -> list[Ranked]:
    """Ties go to the newer memory. The candidates come sorted by id, which decides after that."""
    shares = shares | {"exact": EXACT * found.exact}
    scores = np.sum(list(shares.values()), axis=0)
    at = np.array([candidate.at for candidate in found.candidates])
    ranked = []
    for n in np.lexsort((-at, -scores.round(6)))[:limit].tolist():
        own = {name: float(values[n]) for name, values in shares.items() if values[n]}
        ranked.append(Ranked(found.candidates[n].id, float(scores[n]), int(found.position[n]), own, n))
    return ranked


def reranked(ranked: Sequence[Ranked], log_odds: Sequence[float]) -> list[Ranked]:
    """Reorders the first few by adding a reranker's opinion. They all stay above the rest."""
    gains = [RERANK_WEIGHT * (odds - min(log_odds)) for odds in log_odds]
    first = [
        replace(item, score=item.score + gain, shares=item.shares | {"rerank": gain})
        for item, gain in zip(ranked, gains, strict=False)
    ]
    return [*sorted(first, key=lambda item: -item.score), *ranked[len(first) :]]
