"""Fits signal weights to questions whose answers are known, and scores them. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.search.keywords import Floats, Mask
from cortex_memory.daemon.search.ranking import DEFAULT_WEIGHTS, Weights

UNTAUGHT = ("dates", "standing")
"""Follow-up commits say nothing of what these are worth, so they keep their defaults."""
CAUTION = 4.0
"""The pull towards the defaults. It is fixed, so that many labels outweigh it and few do not."""
FITTED_SHARE = 0.75
STEPS = 8


@dataclass(frozen=True)
class Example:
    signals: Mapping[str, Floats]
    right: Mask
    """Which candidates are answers. There may be none."""


def split(count: int) -> int:
    """Examples before this place are fitted; those from it on judge the result."""
    return int(count * FITTED_SHARE)


def tune(examples: Sequence[Example]) -> Weights | None:
    """Weights fitted on the earlier examples, if they beat the defaults on the later ones."""
    earlier, later = examples[: split(len(examples))], examples[split(len(examples)) :]
    fitted = fit(earlier)
    return fitted if mrr(ranks(later, fitted)) > mrr(ranks(later, DEFAULT_WEIGHTS)) else None


def fit(examples: Sequence[Example]) -> Weights:
    """Newton's method on the softmax loss. No weight goes below zero."""
    names = list(DEFAULT_WEIGHTS)
    tables = [
        (np.column_stack([e.signals[name] for name in names]), e.right) for e in examples if e.right.any()
    ]
    prior = np.array([DEFAULT_WEIGHTS[name] for name in names])
    taught, weights = np.array([name not in UNTAUGHT for name in names]), prior.copy()
    for _ in range(STEPS):
        slope, curvature = CAUTION * (weights - prior), CAUTION * np.eye(len(names))
        for table, right in tables:
            scores = table @ weights
            chances = _softmax(scores)
            centred = table - chances @ table
            slope -= _softmax(scores[right]) @ centred[right]
            curvature += (centred.T * chances) @ centred
        free = taught & ((weights > 0) | (slope < 0))
        step = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        weights[free] = np.maximum(weights[free] - step / max(1, np.abs(step).max(initial=0) / 2), 0)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def _softmax(scores: Floats) -> Floats:
    odds: Floats = np.exp(scores - scores.max())
    return odds / float(odds.sum())


def ranks(examples: Sequence[Example], weights: Weights) -> list[float]:
    return [
        rank(np.sum([weight * e.signals[name] for name, weight in weights.items()], axis=0), e.right)
        for e in examples
    ]


def rank(scores: Floats, right: Mask) -> float:
    """Of the best right answer. A tie goes against it."""
    return 1.0 + np.count_nonzero(scores[~right] >= scores[right].max()) if right.any() else np.inf


def mrr(ranks: Sequence[float]) -> float:
    return sum(1 / rank for rank in ranks if rank <= 10) / max(len(ranks), 1)


def recall(ranks: Sequence[float], cut: int) -> float:
    return sum(rank <= cut for rank in ranks) / max(len(ranks), 1)
