"""Measures each candidate by every signal. Pure: time is an argument. docs/ranking.md lists the signals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cortex_memory.daemon.search.keywords import Field, Floats, Mask, Rows, bm25, nearness, rarity
from cortex_memory.daemon.search.questions import Question
from cortex_memory.daemon.text.dates import only_says_when

DAY = 86_400.0
WEEK = 7
ASIDE_WORD = 0.1
ASIDE_PASSAGE = 0.4
"""What an assistant's turn counts for: a word in it, and the turn as a memory's best passage."""
RARE = 100
"""A term is rare if at most this many memories hold it."""
TELLING = 5.0
"""The weight of an identifier that one candidate in 150 has. Commoner ones cannot earn the full signal."""


class Candidate(NamedTuple):
    id: str
    at: float
    state: str
    kind: str
    origin: str
    files: int
    is_about: Sequence[bool]
    """For each file in question."""
    identifiers: Sequence[int]
    """Those of the query that are in a commit's diff, or in a note's text."""
    title_terms: str
    anchor_terms: str
    # These five have an element for each passage.
    positions: Sequence[int]
    terms: Sequence[str]
    asides: Sequence[bool]
    cosines: Sequence[float | None]
    centred_cosines: Sequence[float | None]
    """As seen from the project's centre, where what all its memories are about counts for nothing."""
    cites: Sequence[str]


class Holders(NamedTuple):
    """Of one term or file, among all the memories that the search may see."""

    memories: float
    newest_first: Sequence[str]
    """The ids of the newest hundred, for a file or a rare term."""


@dataclass(frozen=True)
class Meaning:
    """The query's vector, and what it is held against."""

    model: str
    vector: Floats
    centre: Floats
    floor: float
    """The cosine that the model gives unrelated texts."""


@dataclass(frozen=True)
class Measures:
    """Each array has a value for each candidate."""

    candidates: Sequence[Candidate]
    signals: dict[str, Floats]
    exact: Mask
    position: Rows
    """Of the passage that fits best."""
    embedded: Mask
    """Whether its vectors could be compared with the query's."""
    coverage: Floats
    """The share of the query's terms that it holds. Rare terms count more."""
    held: Rows
    """How many of them."""
    missing: Floats
    """The share of the weightiest one that it lacks."""
    is_commit: Mask
    terms: int
    """How many the query has."""
    among: int
    """How many memories they were chosen from."""


def measure(
    question: Question,
    candidates: Sequence[Candidate],
    terms: Sequence[Holders],
    files: Sequence[Holders],
    among: int,
    floor: float,
) -> Measures:
    """There must be at least one candidate."""
    passages = _Passages(candidates, question.terms)
    titles = Field([each.title_terms for each in candidates], question.terms)
    anchors = Field([each.anchor_terms for each in candidates], question.terms)

    # Words.
    holders = np.array([term.memories for term in terms])
    rarities, passage_rarities = rarity(holders, among), passages.rarities(holders, among)
    shares = passage_rarities / max(passage_rarities.sum(), 1e-9)
    in_text, in_anchors = passages.by_memory(passages.words.counts, ASIDE_WORD), anchors.counts
    keywords = bm25(in_text, passages.by_memory(passages.words.lengths, ASIDE_WORD), rarities)
    holds = (in_text > 0) | (in_anchors > 0)
    coverage = np.maximum(((in_text > 0) * shares).sum(axis=1), ((in_anchors > 0) * shares).sum(axis=1))
    # Where a rare term was first used, the thing that it names was introduced.
    first_users = [term.newest_first[::-1] if term.memories <= RARE else [] for term in terms]
    first_use = _by_place(candidates, first_users, shares)

    # Meaning.
    closeness, _ = passages.best(np.maximum(passages.cosines - floor, 0) / (1 - floor))
    embedded = ~np.isnan(closeness)
    # A memory that still waits for its vectors is taken to be about as close as its words suggest.
    closeness = np.where(embedded, closeness, 0.8 * closeness[embedded].max(initial=0) * _scaled(keywords))
    by_words = bm25(passages.words.counts, passages.words.lengths, passage_rarities)
    fit, position = passages.best(1.5 * by_words + np.nan_to_num(passages.centred_cosines))

    # Files, of which the rare count more.
    weights = np.array([np.log1p(among / file.memories) if file.memories else 0 for file in files])
    weights = weights / max(weights.sum(), 1e-9)
    is_about = np.array([each.is_about for each in candidates], bool)
    overlap = (is_about * weights).sum(axis=1)
    history = _by_place(candidates, [file.newest_first for file in files], weights)

    # The memory itself.
    at = np.array([each.at for each in candidates])
    days = np.maximum(question.now.timestamp() - at, 0) / DAY
    dated = _dated(at, question)
    prior = np.array([_prior(each) for each in candidates])
    is_commit = np.array([each.kind == "change" for each in candidates])
    size = np.array([each.files for each in candidates])
    spoken = passages.by_memory(passages.words.lengths, aside=0)

    blend = 1.5 * _scaled(keywords) + 1.5 * _scaled(closeness) + overlap + history / 2 + dated
    signals = {
        "keywords": keywords,
        "title": _lifted(bm25(titles.counts, titles.lengths, passage_rarities)),
        "anchors": _lifted(bm25(in_anchors, anchors.lengths, rarities)),
        "identifiers": _by_identifiers(candidates),
        "nearness": nearness(passages.words, passages.owners, passages.asides, shares),
        "first_use": _scaled(first_use),
        "vectors": closeness,
        "rewording": closeness / closeness.max(initial=0.1) * (1 - coverage.max()),
        "passage": fit,
        "paths": np.sqrt(overlap),
        "history": history,
        "links": _cited(candidates, blend),
        "age": _among_commits(-np.log1p(days / WEEK) / 4, is_commit, prior),
        "size": _among_commits(np.log1p(size) / 5, is_commit, prior),
        "length": _among_commits(np.log1p(spoken) / 5, is_commit, prior),
        "dates": dated,
        "standing": _standing(prior, fit, coverage, closeness),
    }
    # For "pager since March", a memory from April need not say "since" or "March".
    says_when = np.array([only_says_when(term) for term in question.terms], bool)
    needed = shares * ~np.outer(dated == 1, says_when)
    needed /= needed.sum(axis=1, keepdims=True).clip(1e-9)

    named = set(question.named)
    exact = np.array([each.id in named for each in candidates])
    if question.is_only_files:
        exact |= is_about.any(axis=1)
    if says_when.all():  # whatever is from that period is what was asked for
        exact |= dated == 1
    return Measures(
        candidates=candidates,
        signals=signals,
        exact=exact,
        position=position,
        embedded=embedded,
        coverage=np.where(dated == 1, (needed * holds).sum(axis=1), coverage),
        held=holds.sum(axis=1),
        missing=(needed * ~holds).max(axis=1, initial=0),
        is_commit=is_commit,
        terms=len(terms),
        among=among,
    )


class _Passages:
    """All the candidates' passages in one row. A missing cosine is NaN."""

    def __init__(self, candidates: Sequence[Candidate], terms: Sequence[str]) -> None:
        self.words = Field([text for each in candidates for text in each.terms], terms)
        self.positions = np.array([position for each in candidates for position in each.positions])
        self.asides = np.array([aside for each in candidates for aside in each.asides])
        self.cosines = np.array([cosine for each in candidates for cosine in each.cosines], float)
        self.centred_cosines = np.array([one for each in candidates for one in each.centred_cosines], float)
        self.owners = np.repeat(np.arange(len(candidates)), [len(each.terms) for each in candidates])
        self._starts = np.searchsorted(self.owners, np.arange(len(candidates)))

    def by_memory(self, values: Floats | Rows, aside: float) -> Floats:
        """The sum over each memory's passages, in which an aside counts for `aside`."""
        weighed = (values.T * np.where(self.asides, aside, 1.0)).T
        sums: Floats = np.add.reduceat(weighed, self._starts)
        return sums

    def best(self, values: Floats) -> tuple[Floats, Rows]:
        """Each memory's highest value, and the position of that passage."""
        weighed = values * np.where(self.asides, ASIDE_PASSAGE, 1)
        first = np.lexsort((-weighed, self.owners))[self._starts]
        return weighed[first], self.positions[first]

    def rarities(self, holders: Floats, among: int) -> Floats:
        """Among passages. Postgres counts memories, and the candidates show how many passages those have."""
        holding = self.by_memory((self.words.counts > 0).astype(float), aside=1)
        passages_a_holder = np.maximum(holding.sum(axis=0), 1) / np.maximum((holding > 0).sum(axis=0), 1)
        return rarity(holders * passages_a_holder, among * len(self.owners) / len(self._starts))


def _by_place(candidates: Sequence[Candidate], lists: Sequence[Sequence[str]], weights: Floats) -> Floats:
    """Credit for standing early in each list of ids."""
    credit = dict.fromkeys((each.id for each in candidates), 0.0)
    for ids, weight in zip(lists, weights.tolist(), strict=True):
        for place, id in enumerate(ids, 1):
            if id in credit:
                credit[id] += weight / place**0.7
    return np.array(list(credit.values()))


def _by_identifiers(candidates: Sequence[Candidate]) -> Floats:
    """Credit for having changed code that the query names. Rare names count more.

    A note that gives such a name gets the same, so that it does not fall behind those commits.
    """
    changed = Counter(name for each in candidates if each.kind == "change" for name in set(each.identifiers))
    weights = {name: np.log1p(len(candidates) / commits) for name, commits in changed.items()}
    credit = np.array([sum(weights.get(name, 0.0) for name in set(each.identifiers)) for each in candidates])
    shares: Floats = credit / max(float(sum(weights.values())), TELLING)
    return shares


def _cited(candidates: Sequence[Candidate], blend: Floats) -> Floats:
    """Credit for being what a good match follows up."""
    credit = dict.fromkeys((each.id for each in candidates), 0.0)
    for candidate, goodness in zip(candidates, np.exp(1.5 * (blend - blend.max())).tolist(), strict=True):
        for id in candidate.cites:
            if id in credit:
                credit[id] = max(credit[id], goodness)
    return np.array(list(credit.values()))


def _dated(at: Floats, question: Question) -> Floats:
    """1 within the period. Things are often recorded a little after they happen, so it fades slowly after."""
    if question.period is None:
        return np.zeros(len(at))
    start, end = (moment.timestamp() for moment in question.period)
    halvings = (np.maximum(start - at, 0) + np.maximum(at - end, 0) / 7) / DAY
    return np.where(halvings < 10, np.exp2(-np.minimum(halvings, 10)), 0.0)


def _prior(candidate: Candidate) -> float:
    """What someone chose to write down ranks above imported commits, and those above raw conversation."""
    if candidate.kind == "episode":
        return -0.3
    if candidate.state == "retired":  # one that was replaced ranks for its successor
        return 0.0
    if candidate.kind == "change" and candidate.origin in ("import", "hook"):
        return 0.0
    if candidate.kind == "decision":
        return 1.0
    if candidate.origin == "import":  # a page of documentation is about everything
        return 0.35
    return 0.7


def _standing(prior: Floats, fit: Floats, coverage: Floats, closeness: Floats) -> Floats:
    """A note goes above a commit only if it answers about as well, by its words or by its meaning.

    Asked why the pager runs without a shell, notes on the pager's timeout must gain next to nothing.
    """
    against_best = np.maximum(_scaled(coverage), _scaled(closeness))
    gain: Floats = (prior - prior.min()) * np.clip(1.6 * fit, 0, 1) * against_best**4
    return gain


def _among_commits(values: Floats, is_commit: Mask, prior: Floats) -> Floats:
    """Against the candidate commits' mean.

    Other kinds get zero, as a decision is no worse for being old. A commit with a written reason loses
    nothing to those that were merely imported.
    """
    if not is_commit.any():
        return np.zeros(len(values))
    relative: Floats = (values - values[is_commit].mean()) * is_commit
    is_written = prior > prior[is_commit].min()
    relative[is_written] = relative[is_written].clip(0)
    return relative


def _scaled(scores: Floats) -> Floats:
    return scores / max(float(scores.max()), 1e-9)


def _lifted(scores: Floats) -> Floats:
    """Half way to `_scaled`: a short field can hold only a little of a long query."""
    lifted: Floats = np.sqrt(scores * _scaled(scores))
    return lifted
