"""Gathers the candidates for a question and measures each by every signal. Pure: time is an argument."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.recall.columns import Floats, Mask, Rows
from cortex_memory.daemon.recall.index import Index
from cortex_memory.daemon.recall.keywords import Keywords

DAY = 86_400.0
ASIDE = 0.6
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


@dataclass(frozen=True)
class Candidates:
    rows: Rows
    signals: dict[str, Floats]
    """Each has a value per candidate, mostly from 0 to 1."""
    exact: Mask
    position: Rows
    """Which of a candidate's passages fits best."""
    cosine: Floats
    """Of its nearest passage; NaN where there is no vector to compare."""
    coverage: Floats
    known: float


def measure(index: Index, question: Question, visible: Mask, most: int = PER_SOURCE) -> Candidates:
    """Cheap scores over all visible memories choose the candidates; the dearer ones look at those alone."""
    keywords = Keywords(index, question.terms, visible)
    whole, anchors = keywords.whole(), keywords.anchors()
    meaning = _scaled(_nearest(index, question.vector) * visible)
    shared, history = _files(index, question.paths, visible)
    dated = _dated(index, question.period, visible)
    age = np.maximum(question.now - index.at.values, 0) / DAY
    standing = index.standing.values
    blend = 1.5 * _scaled(whole) + meaning + shared + history / 2 + dated
    linked = _linked(index, blend, visible)
    sources = [whole + anchors, meaning, shared + history, blend / np.log(age + 8), linked]
    chosen = np.zeros(len(index), bool)
    for source in (*sources, blend * (standing > 0)):
        chosen[_top(source, most)] = True
    exact = np.zeros(len(index), bool)
    exact[list(question.exact)] = True
    chosen[_top(exact * visible / (age + 1), most)] = True
    rows = np.flatnonzero(chosen)

    passages = np.flatnonzero(chosen[index.owner.values])
    starts = np.searchsorted(passages, index.first_passage.values[rows])
    cosine, centred = _cosines(index, question.vector, passages)
    weight = np.where(index.aside.values[passages], ASIDE, 1)
    fit = (keywords.passages()[passages] * PW + centred) * weight
    best = np.maximum.reduceat(fit, starts)
    first_use, last_use = keywords.first_and_last_use()
    coverage, known = keywords.coverage()
    usual = np.median(standing[rows]) if len(rows) else 0
    signals = {
        "keywords": whole[rows],
        "title": keywords.titles()[rows],
        "anchors": anchors[rows],
        "nearness": keywords.nearness(chosen)[rows],
        "first_use": _scaled(first_use[rows]),
        "last_use": _scaled(last_use[rows]),
        "vectors": np.maximum.reduceat(centred * weight, starts),
        "passage": best,
        "paths": np.sqrt(shared[rows]),
        "history": history[rows],
        "links": linked[rows],
        "age": -np.log1p(age[rows]) / 5,
        "today": 0.5 ** age[rows],
        "month": 0.5 ** (age[rows] / 20),
        "size": np.log1p(index.paths.lengths.values[rows]) / 5,
        "length": np.log1p(index.spoken_length.values[rows]) / 5,
        "dates": dated[rows],
        "standing": (standing[rows] - usual) * np.clip(best, 0, 1),
        "cover": coverage[rows],
    }
    position = np.lexsort((-fit, index.owner.values[passages]))[starts] - starts
    return Candidates(
        rows, signals, exact[rows], position, np.fmax.reduceat(cosine, starts), coverage[rows], known
    )


PW = 1.5


def _nearest(index: Index, vector: Floats | None) -> Floats:
    best = np.zeros(len(index), np.float32)
    if vector is not None and index.vectors.count:
        centre = index.vectors.centre
        dots = index.vectors.scan(vector - centre, len(index.owner)) - np.vecdot(centre, vector - centre)
        dots[index.aside.values] *= ASIDE
        np.maximum.at(best, index.owner.values, dots * index.embedded.values)
    return best


def _cosines(index: Index, vector: Floats | None, passages: Rows) -> tuple[Floats, Floats]:
    """Plain, and seen from the project's centre, which discounts what all its memories are about."""
    if vector is None or not index.vectors.count:
        return np.full(len(passages), np.nan), np.zeros(len(passages))
    vectors, centre = index.vectors.take(passages), index.vectors.centre
    embedded = index.embedded.values[passages]
    plain = np.where(embedded, np.vecdot(vectors, vector), np.nan)
    vectors -= centre
    vector = vector - centre
    lengths = np.sqrt(np.vecdot(vectors, vectors) * np.vecdot(vector, vector)) + 1e-9
    return plain, np.vecdot(vectors, vector) / lengths * embedded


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
            linked[cited] = max(linked[cited], np.exp(LK * (blend[row] - best)))
    return linked * visible


LK = 1.5


def _dated(index: Index, period: tuple[float, float] | None, visible: Mask) -> Floats:
    """1 within the period. Things are often recorded a little after they happen, so it fades slowly after."""
    if period is None:
        return np.zeros(len(index))
    at = index.at.values
    halvings = (np.maximum(period[0] - at, 0) + np.maximum(at - period[1], 0) / 7) / DAY
    return np.exp2(-np.minimum(halvings, 10)) * (visible & (halvings < 10))


def _top(scores: Floats, most: int) -> Rows:
    rows = np.flatnonzero(scores > 0)
    return rows if len(rows) <= most else rows[np.argpartition(scores[rows], -most)[-most:]]


def _scaled(scores: Floats) -> Floats:
    return scores / max(float(scores.max(initial=0)), 1e-9)
