"""Reads a search request against an index: what it asks, and which memories it may see. Pure."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from cortex_memory.daemon.search.columns import Floats, Mask
from cortex_memory.daemon.search.index import Index, folders_of
from cortex_memory.daemon.search.signals import Question
from cortex_memory.daemon.text import dates
from cortex_memory.daemon.text.words import words
from cortex_memory.protocol.memories import every_spelling
from cortex_memory.protocol.search import SearchIn

MOST_PATHS = 100
MOST_NAMED_PATHS = 10
MOST_GIST_WORDS = 300
MOST_PHRASE_WORDS = 20
EVERYWHERE = 0.8
"""A name in this share of the memories tells none of them apart."""

_PATH = re.compile(r"[\w.@+-]+(?:/[\w.@+-]+)+|[\w-]*\.[A-Za-z]\w*")


def named_paths(query: str) -> list[str]:
    """What looks like a file or folder."""
    found = (
        _PATH.fullmatch(word.strip("`'\"()[],:;?!").rstrip("./")) for word in query.split() if len(word) < 300
    )
    return list(dict.fromkeys(match[0].removeprefix("./") for match in found if match))[:MOST_NAMED_PATHS]


def as_phrase(query: str) -> str:
    """A pattern for Postgres that matches the query's words side by side. Empty if it has none."""
    asked = words(query)[:MOST_PHRASE_WORDS]
    if not asked or not all(word.isalpha() for word in asked):
        return ""
    return r"\m" + r"\W+".join(asked) + r"\M"


def gist(index: Index, query: str) -> str:
    """The query without the names that nearly every memory holds, which would dominate its vector."""
    asked = query.split()[:MOST_GIST_WORDS]
    common = {word for word in set(asked) if word[0].isupper() and _is_everywhere(index, word)}
    return " ".join(word for word in asked if word not in common) or query


def _is_everywhere(index: Index, word: str) -> bool:
    name = next(iter(words(word)), "")
    least = max(EVERYWHERE * len(index), 10)
    # A name's stem is the name or all but its last letter, which may have become an i.
    for term in (name, name[:-1], name[:-1] + "i"):
        if index.terms.count(term) > least:
            passages = index.terms.rows(term)
            return len(np.unique(index.owner.values[passages[~index.aside.values[passages]]])) > least
    return False


def question(
    index: Index,
    search: SearchIn,
    now: datetime,
    terms: Sequence[str],
    vector: Floats | None,
    renames: Sequence[tuple[str, str]] = (),
    ids: Sequence[str] = (),
    floor: float = 0.0,
) -> Question:
    """`renames` pairs a path with its other names; `ids` are the memories that the query names outright."""
    named = named_paths(search.query)
    groups = {path: _known(index, path, renames) for path in [*search.paths[:MOST_PATHS], *named]}
    exact = [index.row_of[id] for id in (*ids, search.query.strip()) if id in index.row_of]
    if named and len(search.query.split()) == 1:
        exact += np.unique(index.paths.rows(*groups[named[0]])).tolist()
    elif not search.query.strip():  # Paths alone: whatever is about them is what was asked for.
        exact += np.unique(index.paths.rows(*(path for group in groups.values() for path in group))).tolist()
    period = dates.period(search.query, now)
    span = (period[0].timestamp(), period[1].timestamp()) if period else None
    return Question(now.timestamp(), terms, vector, list(groups.values()), span, exact, floor)


def _known(index: Index, path: str, renames: Sequence[tuple[str, str]]) -> list[str]:
    """The stored paths that `path` stands for: its names, the files in it and the folders around it."""
    names = [
        name for name in (path, *(new for old, new in renames if old == path)) if index.paths.count(name)
    ]
    folders = [folder for folder in folders_of(path) if index.paths.count(folder)]
    return [*(names or index.ending_in(path)), *index.under(path), *folders]


def visible(index: Index, search: SearchIn, renames: Sequence[tuple[str, str]] = ()) -> Mask:
    at = index.at.values
    seen: Mask
    if search.as_of:
        then = search.as_of.timestamp()
        seen = index.current.values & (at <= then) & (then < index.valid_to.values)
    elif search.history:
        seen = index.current.values.copy()
    else:  # People ask in the old words, so what was replaced is ranked, and its successor is shown.
        seen = index.live.values | (index.current.values & index.replaced.values)
    if search.kinds:
        seen &= index.facets.mask(f"kind:{kind}" for kind in search.kinds)
    if categories := [*search.categories, *filter(None, [search.category])]:
        seen &= index.facets.mask(
            f"category:{label}" for each in categories for label in every_spelling(each)
        )
    if search.branch:
        branches = [search.branch, ""] if search.unbranched else [search.branch]
        seen &= index.facets.mask(f"branch:{branch}" for branch in branches)
    if search.agent:
        seen &= index.facets.mask([f"agent:{search.agent}"])
    if under := folder(search):
        names = [under, *(new for old, new in renames if old == under)]
        seen &= index.paths.mask([*names, *index.under(under)])
    if search.since:
        seen &= at >= search.since.timestamp()
    if search.until:
        seen &= at < search.until.timestamp()
    return seen


def folder(search: SearchIn) -> str:
    """The `under` filter, spelt as paths are stored. Empty for the whole repository."""
    return f"{search.under or ''}/".removeprefix("./").strip("/")
