"""Turns candidates' signals into an order, and says whether any of them looks like an answer. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.recall.columns import Floats
from cortex_memory.daemon.recall.index import Index
from cortex_memory.daemon.recall.signals import Candidates

Weights = Mapping[str, float]

DEFAULT_WEIGHTS: Weights = {
    "keywords": 3.0,
    "title": 1.0,
    "anchors": 1.0,
    "nearness": 3.0,
    "first_use": 0.7,
    "vectors": 3.0,
    "passage": 2.5,
    "paths": 2.5,
    "history": 1.0,
    "links": 1.0,
    "age": 0.4,
    "size": 0.5,
    "dates": 2.2,
    "standing": 2.5,
}
EXACT = 100.0
"""Added for a memory that the query names, which puts it above any other."""
RRF_K = 60


@dataclass(frozen=True)
class Ranked:
    id: str
    score: float
    position: int
    """Of the passage to show."""
    shares: dict[str, float]
    """What each signal adds to the score."""


def summed(found: Candidates, weights: Weights) -> dict[str, Floats]:
    return {name: weight * found.signals[name] for name, weight in weights.items()}


def reciprocal_ranks(found: Candidates) -> dict[str, Floats]:
    shares = {}
    for name in ("keywords", "vectors", "paths"):
        values = found.signals[name]
        ranks = 1 + np.searchsorted(np.sort(-values), -values)
        shares[name] = (values > 0) / (RRF_K + ranks)
    return shares


def best(index: Index, found: Candidates, shares: dict[str, Floats], limit: int) -> list[Ranked]:
    shares = shares | {"exact": EXACT * found.exact}
    scores = np.sum(list(shares.values()), axis=0)
    ids = np.array([index.ids[row] for row in found.rows.tolist()])
    return [
        Ranked(
            str(ids[n]),
            float(scores[n]),
            int(found.position[n]),
            {name: float(values[n]) for name, values in shares.items() if values[n]},
        )
        for n in np.lexsort((ids, -scores))[:limit]
    ]


def is_weak(found: Candidates, floor: float) -> bool:
    """Judged on evidence that means the same in any project, never on rank. See `Space.floor`."""
    if not len(found.rows) or found.exact.any():
        return not len(found.rows)
    closeness = (found.cosine - floor) / (1 - floor)
    evidence = np.where(np.isnan(closeness), 2 * found.coverage, closeness + found.coverage)
    return bool((evidence + 0.7 * found.signals["paths"]).max() < 0.6)
