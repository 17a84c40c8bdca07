"""One project's memories in the shape that ranking reads. Derived from Postgres, and rebuilt at will."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.search.columns import Column, Floats, Postings, Vectors

SHORT_SHA = 7
DEEPEST_FOLDER = 20


@dataclass(frozen=True)
class Entry:
    """What the index is told of a memory. Times are seconds since the epoch; terms are stems."""

    id: str
    at: float
    passages: Sequence[tuple[Sequence[str], bool]]
    """Each passage's terms, and whether it is an aside."""
    valid_to: float = np.inf
    live: bool = True
    replaced: bool = False
    standing: float = 0.0
    title_terms: Sequence[str] = ()
    anchor_terms: Sequence[str] = ()
    paths: Sequence[str] = ()
    facets: Sequence[str] = ()
    """What filters match, such as `kind:decision`."""
    names: Sequence[str] = ()
    """What others call it by: its commits' shas, a pull request's `#123`."""
    cites: Sequence[str] = ()
    """The names or ids of the memories that it follows up."""


class Index:
    """A row per version of a memory. A revision adds a row and leaves the old one unused."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.row_of: dict[str, int] = {}
        self.current = Column(bool)
        self.live = Column(bool)
        self.replaced = Column(bool)
        self.at = Column(np.float64)
        self.valid_to = Column(np.float64)
        self.standing = Column(np.float32)
        self.first_passage = Column(np.intp)
        self.spoken_length = Column(np.float32)
        self.aside_length = Column(np.float32)
        self.titles = Postings()
        self.anchors = Postings()
        self.paths = Postings()
        self.facets = Postings()
        self.cites: dict[int, Sequence[str]] = {}
        self._named: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._inside: dict[str, list[str]] = defaultdict(list)
        self._called: dict[str, list[str]] = defaultdict(list)
        # These have a row per passage.
        self.terms = Postings()
        self.vectors = Vectors()
        self.owner = Column(np.intp)
        self.aside = Column(bool)
        self.embedded = Column(bool)
        self.spellings: dict[tuple[str, int], list[str]] = defaultdict(list)
        """The vocabulary by first letter and length, where a misspelt word is looked up."""

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, entry: Entry) -> None:
        self.remove(entry.id)
        row = self.row_of[entry.id] = len(self)
        self.ids.append(entry.id)
        self.current.append(True)
        self.live.append(entry.live)
        self.replaced.append(entry.replaced)
        self.at.append(entry.at)
        self.valid_to.append(entry.valid_to)
        self.standing.append(entry.standing)
        self.titles.append(entry.title_terms)
        self.anchors.append(entry.anchor_terms)
        self._add_paths(entry.paths)
        self.facets.append(entry.facets)
        for name in entry.names:
            self._named[name[:SHORT_SHA]].append((name, row))
        if entry.cites:
            self.cites[row] = entry.cites
        self._add_passages(row, entry.passages or [((), False)])

    def _add_paths(self, paths: Sequence[str]) -> None:
        for path in paths:
            if not self.paths.count(path):
                self._called[path.rpartition("/")[2]].append(path)
                for folder in folders_of(path):
                    self._inside[folder].append(path)
        self.paths.append(paths)

    def _add_passages(self, row: int, passages: Sequence[tuple[Sequence[str], bool]]) -> None:
        self.first_passage.append(len(self.owner))
        self.spoken_length.append(sum(len(terms) for terms, aside in passages if not aside))
        self.aside_length.append(sum(len(terms) for terms, aside in passages if aside))
        for terms, aside in passages:
            for term in set(terms).difference(self.terms.lists):
                if term.isalpha():
                    self.spellings[term[0], len(term)].append(term)
            self.terms.append(terms)
            self.owner.append(row)
            self.aside.append(aside)
            self.embedded.append(False)

    def remove(self, memory_id: str) -> None:
        if (row := self.row_of.pop(memory_id, None)) is not None:
            self.current.values[row] = self.live.values[row] = False

    def passages_of(self, row: int) -> slice:
        starts = self.first_passage.values
        return slice(starts[row], starts[row + 1] if row + 1 < len(self) else len(self.owner))

    def set_vector(self, memory_id: str, position: int, vector: Floats) -> None:
        if (row := self.row_of.get(memory_id)) is not None:
            passages = self.passages_of(row)
            passage = passages.start + position
            if passage < passages.stop and not self.embedded.values[passage]:
                self.vectors.put(passage, vector)
                self.embedded.values[passage] = True

    def unembedded(self) -> int:
        return int(np.count_nonzero(self.current.values[self.owner.values[~self.embedded.values]]))

    def named(self, name: str) -> list[int]:
        """The rows that an id, a sha of any length or a `#123` refers to."""
        if name in self.row_of:
            return [self.row_of[name]]
        known = self._named.get(name[:SHORT_SHA], ())
        return [
            row
            for full, row in known
            if (full.startswith(name) or name.startswith(full)) and self.current.values[row]
        ]

    def cited_by(self, row: int) -> Iterator[int]:
        """The earlier memories that this one follows up."""
        at = self.at.values
        for name in self.cites.get(row, ()):
            yield from (cited for cited in self.named(name) if cited != row and at[cited] <= at[row])

    def under(self, folder: str) -> list[str]:
        return self._inside.get(folder, [])

    def ending_in(self, tail: str) -> list[str]:
        """The known paths that a bare file name, or the end of a path, may mean."""
        return [path for path in self._called.get(tail.rpartition("/")[2], ()) if path.endswith(f"/{tail}")]


def folders_of(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"][:DEEPEST_FOLDER]
