"""Runs of fingerprints, and finding them again in a later version of their file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from cortex_memory.client.guard.fingerprints import Source

CONTEXT = 3  # lines that are kept on each side of a hunk
_DRIFT = 6  # lines that may have been put in or taken out around it since
_COMMON = 50  # a line that a file holds more often than this says nothing about where a hunk is


class Hunk(NamedTuple):
    """One run of changed lines, and the lines around it."""

    above: list[int]
    removed: list[int]
    added: list[int]
    below: list[int]
    novel: list[int]  # for each added line, which tokens are new. Empty if all are, or in a long hunk

    def cut(self, lines: int) -> "Hunk":
        if max(len(self.added), len(self.removed)) <= lines:
            return self
        return Hunk(self.above, self.removed[:lines], self.added[:lines], [], [])


def packed(hunks: Iterable[Hunk]) -> dict[str, list[int]]:
    """As they are stored. The daemon searches `added` and `removed`, and keeps `layout` unread."""
    stored: dict[str, list[int]] = {"added": [], "removed": [], "layout": []}
    for hunk in hunks:
        stored["added"] += hunk.added
        stored["removed"] += hunk.removed
        stored["layout"] += [*map(len, hunk), *hunk.above, *hunk.below, *hunk.novel]
    return stored


def unpacked(stored: Mapping[str, list[int]]) -> list[Hunk]:
    added, removed, layout = iter(stored["added"]), iter(stored["removed"]), iter(stored["layout"])
    sources = (layout, removed, added, layout, layout)  # of each field of a hunk
    hunks = []
    while len(lengths := list(islice(layout, len(sources)))) == len(sources):
        hunks.append(Hunk(*map(list, map(islice, sources, lengths))))
    return hunks


class Site(NamedTuple):
    """Where a hunk is now."""

    span: range  # the indexes of its lines; for a hunk that added none, an empty range at the gap
    found: list[int | None]  # the index of each added line, or None if that line is not there
    neighbours: int  # how many of the lines around it are still around it
    between: range | None  # the indexes between its nearest neighbours, if it has one on each side

    @property
    def indexes(self) -> list[int]:
        return [index for index in self.found if index is not None]


def locate(hunk: Hunk, source: Source) -> list[Site]:
    """Where most of a hunk's lines and neighbours stand in their order. Copied code gives several sites."""
    votes: Counter[int] = Counter()
    for offset, value in enumerate([*hunk.above, *hunk.added, *hunk.below], -len(hunk.above)):
        places = source.indexes.get(value, ())
        if len(places) <= _COMMON:
            for index in places:
                votes[index - offset] += 100 + 100 // len(places)  # a rare line counts for more
    best = votes.most_common(3)
    return [_site(hunk, source, start) for start, count in best if count == best[0][1]]


def _site(hunk: Hunk, source: Source, start: int) -> Site:
    reach = _DRIFT + len(hunk.added)
    expected = list(enumerate([*hunk.above, *hunk.added, *hunk.below], start - len(hunk.above)))
    # Lines that stand just where they should are matched first, so that a twin nearby cannot take them.
    matched = {
        at: at for at, value in expected if 0 <= at < len(source.lines) and source.fingerprints[at] == value
    }
    taken = set(matched)
    for at, value in expected:
        if at in matched:
            continue
        near = [
            index
            for index in source.indexes.get(value, ())
            if abs(index - at) <= reach and index not in taken
        ]
        if near:
            _, matched[at] = min((abs(index - at), index) for index in near)
            taken.add(matched[at])
    found = [matched.get(at) for at in range(start, start + len(hunk.added))]
    own = [index for index in found if index is not None]
    span = range(min(own), max(own) + 1) if own else range(max(start, 0), max(start, 0))
    above = [index for at, index in matched.items() if at < start]
    below = [index for at, index in matched.items() if at >= start + len(hunk.added)]
    between = range(max(above) + 1, min(below)) if above and below else None
    return Site(span, found, len(above) + len(below), between)
