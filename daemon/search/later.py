"""Puts the latest word on a subject first. Pure.

Most reversals do not say that they are one, and the withdrawn decision often fits the question better. So
when the first hit is a decision, the nearest later decision that also bears on the question goes above it.
Where both in fact hold, the better answer is second; a withdrawn decision in first place would cost more.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cortex_memory.daemon.search.columns import Floats, Mask, Rows
from cortex_memory.daemon.search.index import Index
from cortex_memory.daemon.text.reversal import stands_beside
from cortex_memory.daemon.text.wording import content, read_statement

SAME_SUBJECT = 0.33
ALSO_ANSWERS = 0.45
"""Of the first hit's cosine to the question, what the later decision must reach."""
STANDS_OUT = 0.85
SERIES = 0.6
CROWD = 4
"""This many decisions, all as near as `SERIES`, are variations on a theme and not each other's reversals."""
NEWEST = 2000
READ = 4
PER_SHARED_WORD = 0.05
MOST_SHARED = 2

Hit = Mapping[str, Any]


@dataclass(frozen=True)
class Closeness:
    to: str
    margin: float
    """By how much it is near enough to the first hit."""
    fit: float


def centred(index: Index, rows: Rows) -> Floats:
    """Each memory's first passage as a unit vector, seen from the project's centre. Zero if it has none."""
    passages = index.first_passage.values[rows]
    return _unit(
        (index.vectors.take(passages) - index.vectors.centre) * index.embedded.values[passages, None]
    )


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return unit


def successors(index: Index, visible: Mask, first: str, question: Floats | None) -> dict[str, Closeness]:
    """A few later decisions, by meaning alone. `latest_word` then reads them."""
    decisions = index.facets.rows("kind:decision")[-NEWEST:]
    row, at = index.row_of[first], index.at.values
    others = decisions[visible[decisions] & (decisions != row)]
    if question is None or row not in decisions or not len(others) or not index.vectors.count:
        return {}
    vectors, [own] = centred(index, others), centred(index, np.array([row]))
    asked = _unit(question - index.vectors.centre)
    subject, answers = np.vecdot(vectors, own), np.vecdot(vectors, asked)
    if np.count_nonzero(subject >= max(SERIES, STANDS_OUT * subject.max())) >= CROWD:
        return {}
    is_later = at[others] > at[row]
    rivals = np.flatnonzero(is_later & (answers >= ALSO_ANSWERS * np.vecdot(own, asked)))
    found = {}
    for n in sorted(rivals, key=lambda n: -subject[n] - answers[n])[:READ]:
        # Either of the two may be much nearer to some earlier decision, and be the later word on that.
        elsewhere = np.vecdot(vectors[at[others] < at[others[n]]], vectors[n]).max(initial=0)
        bar = max(SAME_SUBJECT, STANDS_OUT * elsewhere, STANDS_OUT * subject[~is_later].max(initial=0))
        if subject[n] + MOST_SHARED * PER_SHARED_WORD >= bar:
            found[index.ids[others[n]]] = Closeness(
                first, float(subject[n] - bar), float(subject[n] + answers[n])
            )
    return found


def latest_word(old: Hit, rivals: Sequence[tuple[Hit, Closeness]], query: str) -> str | None:
    """The rival to put above `old`. None on any sign that both hold, or that `old` itself is wanted."""
    if not rivals or old["pinned"] or old["outdated_by"]:
        return None
    older, asked = read_statement(old["title"]), content(query)
    is_quoted = len(older.stems) > 2 and older.stems <= {word.stem for word in asked}
    if is_quoted or any(word.is_number and word.stem in older.stems for word in asked):
        return None
    fits = {}
    for new, closeness in rivals:
        newer = read_statement(new["title"])
        bonus = PER_SHARED_WORD * min(len(newer.stems & older.stems), MOST_SHARED)
        if closeness.margin + bonus >= 0:
            fits[closeness.fit + bonus] = (
                None if _both_hold(new, old) or stands_beside(newer, older) else new["id"]
            )
    return fits[max(fits)] if fits else None


def _both_hold(new: Hit, old: Hit) -> bool:
    is_one_session = bool(new["session"]) and new["session"] == old["session"]
    return is_one_session or new["id"] in old["linked"] or apart(new["paths"], old["paths"])


def apart(paths: Sequence[str], others: Sequence[str]) -> bool:
    """Each is about files of its own."""
    ours, theirs = ([f"{path}/" for path in some[:50]] for some in (paths, others))
    return bool(ours and theirs) and not any(a.startswith(b) or b.startswith(a) for a in ours for b in theirs)
