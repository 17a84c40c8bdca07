"""What a search asks and what it may see, and which of its terms are worth a look-up. Pure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from rapidfuzz import process
from rapidfuzz.distance import OSA

from cortex_memory.daemon.store import index_rows
from cortex_memory.daemon.text.words import words
from cortex_memory.protocol.memories import branches_meant, every_spelling
from cortex_memory.protocol.search import SearchIn

MOST_TERMS = 48
MOST_IDENTIFIERS = 20
MOST_PATHS = 100
MOST_NAMED_PATHS = 10
DEEPEST_FOLDER = 20
MOST_GIST_WORDS = 300
MOST_PHRASE_WORDS = 20
MOST_CORRECTIONS = 6
SHORTEST_CORRECTED = 5
EVERYWHERE = 0.8
"""A name in this share of the memories tells none of them apart."""

EARLIEST, LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_PATH = re.compile(r"[\w.@+-]+(?:/[\w.@+-]+)+|[\w-]*\.[A-Za-z]\w*")

Counts = Mapping[str, float]
"""By lexeme, about how many of the project's memories hold it."""
Renames = Sequence[tuple[str, str]]
"""Each pairs a path with another of its names."""


@dataclass(frozen=True)
class Scope:
    """The memories that a search may see."""

    states: Sequence[str]
    since: datetime = EARLIEST
    until: datetime = LATEST
    valid_at: datetime = EARLIEST
    facets: Sequence[Sequence[str]] = ()
    """A memory must hold one lexeme of each list."""

    @property
    def is_filtered(self) -> bool:
        return bool(self.facets) or (self.since, self.until) != (EARLIEST, LATEST)


@dataclass(frozen=True)
class Question:
    now: datetime
    scope: Scope
    terms: Sequence[str]
    files: Sequence[Sequence[str]]
    """For each file or folder in question, the lexemes that stand for it."""
    identifiers: Sequence[str] = ()
    counts: Counts = field(default_factory=dict)
    period: tuple[datetime, datetime] | None = None
    named: Sequence[str] = ()
    """The ids of the memories that the query names outright."""
    is_only_files: bool = False
    """Then whatever is about them is what was asked for."""
    limit: int = 10


def scope(search: SearchIn, renames: Renames) -> Scope:
    facets = []
    if search.kinds:
        facets.append([index_rows.facet("kind", kind) for kind in search.kinds])
    categories = [*search.categories, search.category] if search.category else search.categories
    if categories:
        spellings = [label for category in categories for label in every_spelling(category)]
        facets.append([index_rows.facet("category", label) for label in spellings])
    if search.branch:
        facets.append([index_rows.facet("branch", branch) for branch in branches_meant(search.branch)])
    if search.agent:
        facets.append([index_rows.facet("agent", search.agent)])
    if under := folder(search):
        facets.append([*_names(under, renames), index_rows.folder(under)])

    since, until = search.since or EARLIEST, search.until or LATEST
    if search.as_of:
        until = min(until, search.as_of + timedelta(microseconds=1))
    # People ask in the old words, so what was replaced is always ranked, and its successor is shown.
    states = ["live", "replaced"]
    if search.history or search.as_of:
        states.append("retired")
    return Scope(states, since, until, search.as_of or EARLIEST, facets)


def folder(search: SearchIn) -> str:
    """The `under` filter, spelt as paths are stored. Empty for the whole repository."""
    return f"{search.under or ''}/".removeprefix("./").strip("/")


def paths(search: SearchIn) -> list[str]:
    """Those given, and what looks like a file or folder in the query."""
    named = []
    for word in search.query.split():
        bare = word.strip("`'\"()[],:;?!").rstrip("./")
        if len(word) < 300 and _PATH.fullmatch(bare):
            named.append(bare.removeprefix("./"))
    return list(dict.fromkeys([*search.paths[:MOST_PATHS], *list(dict.fromkeys(named))[:MOST_NAMED_PATHS]]))


def path_lexemes(path: str, renames: Renames) -> list[str]:
    """All that may stand for a path: its names, the files in it, the folders around it, and longer paths."""
    parts = path.split("/")
    around = ["/".join(parts[:depth]) for depth in range(1, min(len(parts), DEEPEST_FOLDER))]
    return [
        *_names(path, renames),
        index_rows.folder(path),
        *map(index_rows.path, around),
        index_rows.ending(path),
    ]


def held_path_lexemes(path: str, renames: Renames, counts: Counts) -> list[str]:
    """`pay.py` means `src/pay.py` only if no memory is about a file that has just that name."""
    held = [lexeme for lexeme in path_lexemes(path, renames) if counts[lexeme]]
    if any(counts[name] for name in _names(path, renames)):
        return [lexeme for lexeme in held if lexeme != index_rows.ending(path)]
    return held


def _names(path: str, renames: Renames) -> list[str]:
    others = [other for name, other in renames if name == path]
    return [index_rows.path(name) for name in (path, *others)]


def as_phrase(query: str) -> str:
    """A pattern for Postgres that matches the query's words side by side. Empty if it has none."""
    asked = words(query)[:MOST_PHRASE_WORDS]
    if not asked or not all(word.isalpha() for word in asked):
        return ""
    return r"\m" + r"\W+".join(asked) + r"\M"


def rarest(terms: Sequence[str], counts: Counts) -> list[str]:
    """The distinct terms. A long query keeps the rarest of those that something holds."""
    distinct = list(dict.fromkeys(terms))
    if len(distinct) <= MOST_TERMS:
        return distinct
    return sorted(distinct, key=lambda term: counts[term] or float("inf"))[:MOST_TERMS]


def maybe_misspelt(terms: Sequence[str], counts: Counts) -> list[str]:
    unknown = [term for term in dict.fromkeys(terms) if not counts[term] and term.isalpha()]
    return [term for term in unknown if len(term) >= SHORTEST_CORRECTED][:MOST_CORRECTIONS]


def slips(term: str) -> int:
    return 1 if len(term) < 8 else 2


def near_spellings(term: str, vocabulary: Sequence[str]) -> list[str]:
    """The known words that are fewest slips away."""
    near = process.extract(term, vocabulary, scorer=OSA.distance, score_cutoff=slips(term), limit=None)
    return sorted({word for word, distance, _ in near if distance == near[0][1]})


def gist(query: str, counts: Counts, memories: int) -> str:
    """The query without the names that nearly every memory holds, which would dominate its vector."""
    least = max(EVERYWHERE * memories, 10)
    kept = []
    for word in query.split()[:MOST_GIST_WORDS]:
        name = next(iter(words(word)), "") if word[0].isupper() else ""
        # A name's stem is the name, or all but its last letter, which may have become an i.
        stems = (name, name[:-1], name[:-1] + "i")
        if not name or all(counts.get(stem, 0) <= least for stem in stems):
            kept.append(word)
    return " ".join(kept) or query
