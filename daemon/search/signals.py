"""Gathers the candidates for a question and measures each by every signal. Pure: time is an argument."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.search.columns import Floats, Mask, Rows
from cortex_memory.daemon.search.index import Index
from cortex_memory.daemon.search.keywords import Keywords
from cortex_memory.daemon.text.dates import only_says_when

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
    held: Rows
    """How many of them."""
    missing: Floats
    """The share of the weightiest one that it lacks."""
    is_commit: Mask
    terms: int
    """How many the query has."""
    among: int
    """How many memories they were chosen from."""


def measure(index: Index, question: Question, visible: Mask) -> Candidates:
    """Cheap scores over all visible memories choose the candidates; the dearer ones look at those alone."""
    keywords = Keywords(index, question.terms, visible)
    whole, anchors = keywords.whole(), keywords.anchors()
    nearest = _nearest(index, question.vector, visible)
    shared, history = _files(index, question.paths, visible)
    dated = _dated(index, question.period, visible)
    age = np.maximum(question.now - index.at.values, 0) / DAY
    standing = index.standing.values
    exact = np.zeros(len(index), bool)
    exact[list(question.exact)] = True
    if all(map(only_says_when, question.terms)):  # whatever is from that period is what was asked for
        exact |= dated == 1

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

    closeness, fit, position = _best_passages(index, question, keywords, chosen)
    embedded = ~np.isnan(closeness)
    # A memory that still waits for its vectors is taken to be about as close as its words suggest.
    closeness = np.where(embedded, closeness, 0.8 * closeness[embedded].max(initial=0) * _scaled(whole[rows]))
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
        "age": _among_commits(-np.log1p(age[rows] / WEEK) / 4, is_commit, standing[rows]),
        "size": _among_commits(np.log1p(index.paths.lengths.values[rows]) / 5, is_commit, standing[rows]),
        "length": _among_commits(np.log1p(index.spoken_length.values[rows]) / 5, is_commit, standing[rows]),
        "dates": dated[rows],
        "standing": _standing(standing[rows], fit, coverage[rows], closeness),
    }
    holds, shares = keywords.holds(rows)
    # For "pager since March", a memory from April need not say "since" or "March".
    says_when = np.array([only_says_when(term) for term in keywords.terms], bool)
    needed = shares[:, None] * ~np.outer(says_when, dated[rows] == 1)
    needed /= needed.sum(axis=0).clip(1e-9)
    return Candidates(
        rows=rows,
        signals=signals,
        exact=exact[rows],
        position=position,
        embedded=embedded,
        coverage=np.where(dated[rows] == 1, (needed * holds).sum(axis=0), coverage[rows]),
        held=holds.sum(axis=0),
        missing=(needed * ~holds).max(axis=0, initial=0),
        is_commit=is_commit,
        terms=len(shares),
        among=int(visible.sum()),
    )


def _standing(standing: Floats, fit: Floats, coverage: Floats, closeness: Floats) -> Floats:
    """A note goes above a commit only if it answers about as well, by its words or by its meaning.

    Asked why the pager runs without a shell, notes on the pager's timeout must gain next to nothing.
    """
    against_best = np.maximum(_scaled(coverage), _scaled(closeness))
    gain: Floats = (standing - standing.min(initial=1)) * np.clip(1.6 * fit, 0, 1) * against_best**4
    return gain


def _nearest(index: Index, vector: Floats | None, visible: Mask) -> Floats:
    """By memory: the cosine of its nearest passage."""
    nearest = np.zeros(len(index), np.float32)
    if vector is not None and index.vectors.count:
        cosines = index.vectors.scan(vector, visible[index.owner.values] & index.embedded.values)
        cosines[index.aside.values] *= ASIDE
        np.maximum.at(nearest, index.owner.values, cosines)
    return nearest


def _best_passages(
    index: Index, question: Question, keywords: Keywords, chosen: Mask
) -> tuple[Floats, Floats, Rows]:
    """For each chosen memory: how close in meaning its closest passage is (NaN without vectors), how
    well its best passage fits by words and meaning together, and that passage's position."""
    passages = np.flatnonzero(chosen[index.owner.values])
    starts = np.searchsorted(passages, index.first_passage.values[chosen])
    embedded = index.embedded.values[passages]
    closeness, fit = np.full(len(passages), np.nan), 1.5 * keywords.passages()[passages]
    if question.vector is not None and embedded.any():
        vectors, centre = index.vectors.take(passages[embedded]), index.vectors.centre
        above_floor = np.vecdot(vectors, question.vector) - question.floor
        closeness[embedded] = np.maximum(above_floor, 0) / (1 - question.floor)
        # Seen from the project's centre, what all its memories are about counts for nothing.
        vectors -= centre
        fit[embedded] += _cosines(vectors, question.vector - centre)
    weight = np.where(index.aside.values[passages], ASIDE, 1)
    position = np.lexsort((-fit * weight, index.owner.values[passages]))[starts] - starts
    return np.fmax.reduceat(closeness * weight, starts), np.maximum.reduceat(fit * weight, starts), position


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
    # A sample's best are no better than everyone's, so their worst is a bar that spares most of the sorting.
    sample = scores[::16]
    bar = np.partition(sample, -most)[-most] if len(sample) > most else 0
    rows = np.flatnonzero(scores >= bar if bar > 0 else scores > 0)
    return rows if len(rows) <= most else rows[np.argpartition(scores[rows], -most)[-most:]]


def _scaled(scores: Floats) -> Floats:
    return scores / max(float(scores.max(initial=0)), 1e-9)


def _lifted(scores: Floats) -> Floats:
    """Half way to `_scaled`: a short field can hold only a little of a long query."""
    lifted: Floats = np.sqrt(scores * _scaled(scores))
    return lifted


def _among_commits(values: Floats, is_commit: Mask, standing: Floats) -> Floats:
    """Against the candidate commits' mean. Other kinds get zero, as a decision is no worse for being old,
    and a commit with a written reason loses nothing to those that were merely imported."""
    if not is_commit.any():
        return np.zeros(len(values))
    relative: Floats = (values - values[is_commit].mean()) * is_commit
    is_written = standing > standing[is_commit].min()
    relative[is_written] = relative[is_written].clip(0)
    return relative
