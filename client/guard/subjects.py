"""The lines that a memory is about, and where they are now. A *tie* is the daemon's `Tie`, as JSON."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from cortex_memory.client.guard.fingerprints import Source
from cortex_memory.client.guard.hunks import CONTEXT, Hunk, Site, locate, packed, unpacked
from cortex_memory.client.guard.tree import Tree, why_unreadable
from cortex_memory.client.history.symbols import by_look, defined_names, mentions_code
from cortex_memory.protocol import places

Json = dict[str, Any]
Finder = Callable[[str, bytes, str], range | None]  # from a path, its text and a symbol to lines, from 0

_VERSIONS_KEPT = 32
_versions: dict[tuple[object, ...], Source | None] = {}
_END = 48  # lines at each end of a long place are fingerprinted, so that all fit in an anchor


class Subject(NamedTuple):
    """What a memory is about in one file."""

    path: str
    hunks: list[Hunk]
    spot: str = ""  # a note's FIRST-LAST or SYMBOL. Empty for the lines that a commit wrote
    named: bool = True  # false for a symbol that only the memory's text mentions

    @property
    def symbol(self) -> str | None:
        return self.spot if self.spot and not places.line_range(self.spot) else None


class Names:
    """The names that files have had since."""

    def __init__(self, renames: Iterable[Sequence[str]]) -> None:
        self._next: dict[str, list[str]] = defaultdict(list)
        for old, new in renames:
            self._next[old].append(new)

    def of(self, path: str) -> list[str]:
        names = [path]
        for name in names:
            names += [new for new in self._next.get(name, ()) if new not in names]
        return names


# From a place to fingerprints


def hunks_at(source: Source, spot: str, finder: Finder | None = None) -> list[Hunk] | None:
    """None if the file has no such lines or symbol."""
    if lines := places.line_range(spot):
        first, last = lines
        if not 1 <= first <= min(last, source.text.rstrip(b"\n").count(b"\n") + 1):
            return None
    elif found := finder(source.path, source.text, spot) if finder else by_look(source.text, spot):
        first, last = found.start + 1, found.stop
    else:
        return None
    indexes = source.indexes_of(first, last)
    above = source.fingerprints[max(0, indexes.start - CONTEXT) : indexes.start]
    own = source.fingerprints[indexes.start : indexes.stop]
    below = source.fingerprints[indexes.stop : indexes.stop + CONTEXT]
    if len(own) <= 2 * _END:
        return [Hunk(above, [], own, below, [])]
    return [Hunk(above, [], own[:_END], [], []), Hunk([], [], own[-_END:], below, [])]


def encoded(hunks: list[Hunk]) -> str:
    """As the detail of an anchor."""
    stored = packed(hunks)
    numbers = [len(stored["added"]), *stored["added"], *stored["layout"]]
    return struct.pack(f">{len(numbers)}I", *numbers).hex()


def _decoded(detail: str) -> list[Hunk] | None:
    if not re.fullmatch(r"(?:[0-9a-f]{8})+", detail):
        return None
    count, *numbers = struct.unpack(f">{len(detail) // 8}I", bytes.fromhex(detail))
    return unpacked({"added": numbers[:count], "removed": [], "layout": numbers[count:]})


# From a memory to its subjects


def of_commit(footprints: Iterable[Json]) -> list[Subject]:
    return [Subject(each["path"], unpacked(each)) for each in footprints]


def of_note(tie: Json, path: str, then: Callable[[], Source | None]) -> list[Subject]:
    """None at all if it is about the whole file. `then` gives the file as the note's writer saw it.

    A client stores fingerprints with a note. They are missing if it came over HTTP, or from an older Cortex.
    """
    spots = {}
    for place, detail in tie["places"].items():
        if place.startswith(f"{path}:"):
            spots[place.removeprefix(f"{path}:")] = _decoded(detail)
    named = bool(spots or tie["symbols"])
    if not (spots and all(spots.values())) and (named or mentions_code(tie["words"])) and (source := then()):
        for spot in list(spots) or tie["symbols"] or defined_names(tie["words"], source.text):
            spots[spot] = spots.get(spot) or hunks_at(source, spot)
    return [Subject(path, hunks, spot, named) for spot, hunks in spots.items() if hunks]


def in_file(tree: Tree, tie: Json, path: str, now: Source, has: Callable[[str], bool]) -> list[Subject]:
    """What a memory is about in one of its files, which is now `now`. None at all if it is the whole file."""
    if tie["kind"] != "change":
        # A symbol is found as well in today's file. Only line numbers need the version that they meant.
        has_numbers = any(places.line_range(place.rpartition(":")[2]) for place in tie["places"])
        return of_note(tie, path, lambda: (has_numbers and version_then(tree, tie, path)) or now)
    told = tie["revert"] if tie["revert"] and has(tie["revert"]["sha"]) else None
    sha = told["sha"] if told else next((sha for sha in tie["commits"] if sha in tie["fingerprinted"]), "")
    written = of_commit(
        each for each in (told or tie)["footprints"] if (each["sha"], each["path"]) == (sha, path)
    )
    return written + of_note(tie, path, lambda: now)  # its risks may name symbols


def version_then(tree: Tree, tie: Json, path: str) -> Source | None:
    """A file as it was when a note was written, as nearly as git can tell."""
    key = (tree.root, tree.head, tie["id"], tie["written_at"], path)
    if key in _versions:
        return _versions.get(key)
    text = tree.stored(tie["blobs"][path]) if path in tie["blobs"] else None
    if text is None and (
        sha := tree.ask("rev-list", "-1", f"--before={tie['written_at'][:19]}Z", "HEAD", "--")
    ):
        text = tree.stored(f"{sha}:{path}")
    version = None if text is None or why_unreadable(text) else Source(path, text)
    if len(_versions) >= _VERSIONS_KEPT:
        _versions.clear()
    _versions[key] = version
    return version


# From a subject to lines


def sites(hunk: Hunk, source: Source) -> list[Site]:
    """Where a hunk is, or where its neighbours show that it was."""
    return [
        site
        for site in locate(hunk, source)
        if site.neighbours + len(site.indexes) >= min(2, len(hunk.above + hunk.added + hunk.below))
        or any(len(source.indexes[source.fingerprints[index]]) == 1 for index in site.indexes)
    ]


def spans(subject: Subject, source: Source) -> list[range]:
    """The indexes of a subject in a later version of its file. Empty if it is not there."""
    found = []
    for hunk in subject.hunks:
        for site in sites(hunk, source)[:1]:
            if 2 * len(site.indexes) >= len(hunk.added):
                found.append(site.span)
    if not subject.spot:
        return found
    if len(found) < len(subject.hunks) and subject.symbol and (lines := by_look(source.text, subject.symbol)):
        return [source.indexes_of(lines.start + 1, lines.stop)]  # rewritten, but still defined
    if not found and not subject.symbol:  # rewritten between the same neighbours
        found = [site.between for hunk in subject.hunks for site in sites(hunk, source)[:1] if site.between]
    return [range(min(span.start for span in found), max(span.stop for span in found))] if found else []


def place(path: str, first: int, last: int) -> str:
    return f"{path}:{first}-{last}" if last > first else f"{path}:{first}"


def by_lines(tree: Tree, found: Json, path: str, wanted: Sequence[tuple[int, int]]) -> dict[str, str | None]:
    """For memories about some lines of a file: by id, their place among the lines `wanted`, or None.

    With nothing `wanted`, the whole file is. Memories about the whole file, or about others, are left out.
    """
    if not (source := tree.source(path)):
        return {}
    names = Names(found["renames"])
    answers: dict[str, str | None] = {}
    for tie in found["ties"]:
        known_as = [each for each in tie["paths"] if path in names.of(each)]
        about = [each for name in known_as for each in in_file(tree, tie, name, source, tree.has)]
        if not about:
            continue
        lines = [source.numbers_of(span) for each in about for span in spans(each, source)]
        if wanted:
            lines = [(a, b) for a, b in lines if any(a <= last and first <= b for first, last in wanted)]
        if lines or wanted or tie["revert"]:  # a dead end in code that has gone is of no use to any reader
            answers[tie["id"]] = place(path, *min(lines)) if lines else None
    return answers
