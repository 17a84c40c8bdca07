"""Gathers the candidates for a question and measures each by every signal. Pure: time is an argument."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.recall.columns import Floats, Mask, Rows
from cortex_memory.daemon.recall.index import Index
from cortex_memory.daemon.recall.keywords import Keywords

DAY = 86_400.0
WEEK = 7
ASIDE = 0.4
"""What an assistant's turn counts for as a best passage."""
PER_SOURCE = 100
"""How many candidates each source may put forward."""


@dataclass(frozen=True)
class Question:
    now: float
    terms: Sequence[str] = ()
    vector: Floats | None = None
    paths: Sequence[Sequence[str]] = ()
    """For each file or folder in question, all the paths that stand for it."""
    period: tuple[float, float] | None = None
    exact: Sequence[int] = ()
    """The rows that the query names outright."""
    floor: float = 0.0
    """The cosine that the embedder gives unrelated texts."""


@dataclass(frozen=True)
class Candidates:
    """Each array has a value per candidate."""

    rows: Rows
    signals: dict[str, Floats]
    exact: Mask
    position: Rows
    """Of the passage that fits best."""
    embedded: Mask
    """Whether its vectors could be compared with the query's."""
    coverage: Floats
    """The share of the query's terms that it holds."""
    among: int
    """How many memories they were chosen from."""


def measure(index: Index, question: Question, visible: Mask) -> Candidates:
    """Cheap scores over all visible memories choose the candidates; the dearer ones look at those alone."""
    keywords = Keywords(index, question.terms, visible)
    whole, anchors = keywords.whole(), keywords.anchors()
    nearest = np.zeros(len(index), np.float32)
    np.maximum.at(nearest, index.owner.values, _closeness(index, question))
    nearest *= visible
    shared, history = _files(index, question.paths, visible)
    dated = _dated(index, question.period, visible)
    age = np.maximum(question.now - index.at.values, 0) / DAY
    standing = index.standing.values
    exact = np.zeros(len(index), bool)
    exact[list(question.exact)] = True

    blend = 1.5 * _scaled(whole) + 1.5 * _scaled(nearest) + shared + history / 2 + dated
    linked = _linked(index, blend, visible)
    recent, written = blend / np.log(age + 8), blend * (standing > 0)
    chosen = np.zeros(len(index), bool)
    for source in (
        whole + anchors,
        nearest,
        shared + history,
        recent,
        written,
        linked,
        exact * visible / (age + 1),
    ):
        chosen[_top(source, PER_SOURCE)] = True
    rows = np.flatnonzero(chosen)

    fit, position, embedded = _best_passages(index, question, keywords, chosen)
    # A memory that still waits for its vectors is taken to be about as close as its words suggest.
    closeness = np.where(embedded, nearest[rows], 0.8 * nearest.max(initial=0) * _scaled(whole[rows]))
    coverage = keywords.coverage()
    is_commit = index.facets.mask(["kind:change"])[rows]
    signals = {
        "keywords": whole[rows],
        "title": _lifted(keywords.titles()[rows]),
        "anchors": _lifted(anchors[rows]),
        "nearness": keywords.nearness(chosen)[rows],
        "first_use": _scaled(keywords.first_use()[rows]),
        "vectors": closeness,
        "rewording": closeness / closeness.max(initial=0.1) * (1 - coverage.max(initial=0)),
        "passage": fit,
        "paths": np.sqrt(shared[rows]),
        "history": history[rows],
        "links": linked[rows],
        "age": _among_commits(-np.log1p(age[rows] / WEEK) / 4, is_commit),
        "size": _among_commits(np.log1p(index.paths.lengths.values[rows]) / 5, is_commit),
        "length": _among_commits(np.log1p(index.spoken_length.values[rows]) / 5, is_commit),
        "dates": dated[rows],
        "standing": (standing[rows] - np.median(standing[rows] if len(rows) else 0)) * np.clip(fit, 0, 1),
    }
    return Candidates(rows, signals, exact[rows], position, embedded, coverage[rows], int(visible.sum()))


def _closeness(index: Index, question: Question) -> Floats:
    """By passage, from an exact scan: 1 for the query's own meaning, 0 for unrelated text."""
    if question.vector is None:
        return np.zeros(len(index.owner), np.float32)
    cosines = index.vectors.scan(question.vector, len(index.owner))
    closeness = np.maximum(cosines - question.floor, 0) / (1 - question.floor)
    closeness[index.aside.values] *= ASIDE
    return closeness


def _best_passages(
    index: Index, question: Question, keywords: Keywords, chosen: Mask
) -> tuple[Floats, Rows, Mask]:
    """For each chosen memory: how well its best passage fits by words and meaning together, that
    passage's position, and whether the memory has any vector."""
    passages = np.flatnonzero(chosen[index.owner.values])
    starts = np.searchsorted(passages, index.first_passage.values[chosen])
    embedded = index.embedded.values[passages] & (question.vector is not None)
    fit = 1.5 * keywords.passages()[passages]
    if question.vector is not None and embedded.any():
        # Seen from the project's centre, what all its memories are about counts for nothing.
        centre = index.vectors.centre
        fit += embedded * _cosines(index.vectors.take(passages) - centre, question.vector - centre)
    fit[index.aside.values[passages]] *= ASIDE
    position = np.lexsort((-fit, index.owner.values[passages]))[starts] - starts
    return np.maximum.reduceat(fit, starts), position, np.logical_or.reduceat(embedded, starts)


def _cosines(vectors: Floats, vector: Floats) -> Floats:
    cosines: Floats = np.vecdot(vectors, vector) / np.sqrt(
        np.vecdot(vectors, vectors) * np.vecdot(vector, vector) + 1e-9
    )
    return cosines


def _files(index: Index, groups: Sequence[Sequence[str]], visible: Mask) -> tuple[Floats, Floats]:
    """Overlap with the files in question, rare files counting more, and place in those files' history."""
    overlap, history = np.zeros((2, len(index)))
    total, among = 1e-9, np.count_nonzero(visible)
    for group in groups:
        rows = np.unique(index.paths.rows(*group))[::-1]
        rows = rows[visible[rows]]
        if len(rows):
            rows = rows[np.argsort(-index.at.values[rows], kind="stable")]
            weight = np.log1p(among / len(rows))
            total += weight
            overlap[rows] += weight
            history[rows] += weight / np.arange(1, len(rows) + 1) ** 0.7
    return overlap / total, history / total


def _linked(index: Index, blend: Floats, visible: Mask) -> Floats:
    """Credit for being what a good match follows up."""
    linked = np.zeros(len(index))
    best = blend.max(initial=0)
    for row in _top(blend, 50).tolist():
        for cited in index.cited_by(row):
            linked[cited] = max(linked[cited], np.exp(1.5 * (blend[row] - best)))
    return linked * visible


def _dated(index: Index, period: tuple[float, float] | None, visible: Mask) -> Floats:
    """1 within the period. Things are often recorded a little after they happen, so it fades slowly after."""
    if period is None:
        return np.zeros(len(index))
    at = index.at.values
    halvings = (np.maximum(period[0] - at, 0) + np.maximum(at - period[1], 0) / 7) / DAY
    return np.where(visible & (halvings < 10), np.exp2(-np.minimum(halvings, 10)), 0.0)


def _top(scores: Floats, most: int) -> Rows:
    rows = np.flatnonzero(scores > 0)
    return rows if len(rows) <= most else rows[np.argpartition(scores[rows], -most)[-most:]]


def _scaled(scores: Floats) -> Floats:
    return scores / max(float(scores.max(initial=0)), 1e-9)


def _lifted(scores: Floats) -> Floats:
    """Half way to `_scaled`: a short field can hold only a little of a long query."""
    return np.sqrt(scores * _scaled(scores))


def _among_commits(values: Floats, is_commit: Mask) -> Floats:
    """Against the candidate commits' mean. Other kinds get zero: a decision is no worse for being old."""
    return (values - values[is_commit].mean()) * is_commit if is_commit.any() else np.zeros(len(values))
