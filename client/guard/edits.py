"""What an edit really does to a file, once its renames, moves and formatting are set aside."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from cortex_memory.client.guard.fingerprints import Source, fingerprints_of, is_rewrapped

NAME = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
# Words of the language. Nobody renames one, and no feature is known by one.
KEYWORDS = frozenset(
    b"True False None true false null nil undefined if elif else unless while for return raise throw new try "
    b"except catch finally break continue and or not in is await defer".split()
)
_MOST_PAIRS = 20  # lines of one shape that are tried as the earlier form of a line
_MOST_READINGS = 4
_DEPTH = 4


class Block(NamedTuple):
    """Lines that were replaced by others, as indexes before and after. Either may be empty."""

    old: range
    new: range


class Edit:
    """Two versions of a file. `after` has the names that things had before, and the indexes of `written`."""

    def __init__(self, before: Source, written: Source, renames: dict[bytes, bytes] | None = None) -> None:
        self.path, self.before, self.written = written.path, before, written  # `before` may have another path
        self.renames = _renames(before, written) if renames is None else renames
        self.after = written
        if self.renames:
            new_names = re.compile(rb"(?:%s)(?![\w\x80-\xff])" % b"|".join(self.renames))
            self.after = Source(self.path, new_names.sub(self._old_name, written.code))
        old, new = Counter(before.fingerprints), Counter(self.after.fingerprints)
        self.lost = old - new  # by fingerprint: the copies that the file no longer has, anywhere
        self.gained = new - old

    def _old_name(self, found: re.Match[bytes]) -> bytes:
        is_part_of_another = NAME.match(found.string[max(found.start() - 1, 0) : found.start()])
        return found[0] if is_part_of_another else self.renames[found[0]]

    @cached_property
    def blocks(self) -> list[Block]:
        before, after = self.before, self.after
        whole = Block(range(len(before.lines)), range(len(after.lines)))
        return [
            Block(old, new)
            for old, new in _differences(before.fingerprints, after.fingerprints, whole, _DEPTH)
            if not is_rewrapped(before.lines[old.start : old.stop], after.lines[new.start : new.stop])
        ]

    def blocks_near(self, span: range, slack: int) -> list[Block]:
        return [
            b for b in self.blocks if b.old.start <= span.stop + slack and b.old.stop >= span.start - slack
        ]

    @cached_property
    def other_readings(self) -> list["Edit"]:
        """From `strlcpy` to `strcpy` looks like a rename too. In each of these, one rename is none."""
        if len(self.renames) > _MOST_READINGS:
            return [Edit(self.before, self.written, {})]
        others = ({new: old for new, old in self.renames.items() if new != but} for but in self.renames)
        return [Edit(self.before, self.written, renames) for renames in others]

    def without_swaps(self, change: Sequence["Edit"]) -> "Edit":
        """A name that is replaced in only one place of a change, as `md5` by `sha256`, is no rename."""
        elsewhere = {new for other in change if other is not self for new in other.renames}
        uses = Counter(NAME.findall(self.written.code)) if self.renames else Counter()
        renames = {new: old for new, old in self.renames.items() if uses[new] > 1 or new in elsewhere}
        return self if renames == self.renames else Edit(self.before, self.written, renames)

    @property
    def traces(self) -> set[int]:
        """All that a finding's evidence could hold. A rule about a comment goes by the whole line."""
        lines = set(self.written.text.split(b"\n")).difference(self.before.text.split(b"\n"))
        return self.fingerprints.union(fingerprints_of([line.strip() for line in lines]))

    @property
    def fingerprints(self) -> set[int]:
        """All that history could have something to say about."""
        as_written = set(self.before.fingerprints).symmetric_difference(self.written.fingerprints)
        return {*self.lost, *self.gained, *as_written}


def _differences(old: list[int], new: list[int], within: Block, depth: int) -> Iterator[Block]:
    """A patience diff. Unlike difflib's, its time stays near linear whatever an edit does to a file."""
    first, last, new_first, new_last = within.old.start, within.old.stop, within.new.start, within.new.stop
    while first < last and new_first < new_last and old[first] == new[new_first]:
        first, new_first = first + 1, new_first + 1
    while first < last and new_first < new_last and old[last - 1] == new[new_last - 1]:
        last, new_last = last - 1, new_last - 1
    rest = Block(range(first, last), range(new_first, new_last))
    anchors = _anchors(old, new, rest) if depth and rest.old and rest.new else []
    if not anchors:
        if rest.old or rest.new:
            yield rest
        return
    for index, new_index in [*anchors, (last, new_last)]:
        if index > first or new_index > new_first:
            yield from _differences(
                old, new, Block(range(first, index), range(new_first, new_index)), depth - 1
            )
        first, new_first = index + 1, new_index + 1


def _anchors(old: list[int], new: list[int], within: Block) -> list[tuple[int, int]]:
    """The longest series of lines that stand once on each side, in the same order."""
    times = Counter(old[within.old.start : within.old.stop])
    new_times = Counter(new[within.new.start : within.new.stop])
    place = {new[index]: index for index in within.new}
    ends: list[tuple[int, int]] = []  # for each length, the pair that ends the best series of it, reversed
    earlier: dict[tuple[int, int], tuple[int, int] | None] = {}
    for index in within.old:
        if times[old[index]] == 1 and new_times.get(old[index]) == 1:
            pair = (place[old[index]], index)
            length = bisect_left(ends, pair)
            earlier[pair] = ends[length - 1] if length else None
            ends[length : length + 1] = [pair]
    series = []
    link = ends[-1] if ends else None
    while link:
        series.append((link[1], link[0]))
        link = earlier[link]
    return series[::-1]


def _renames(before: Source, after: Source) -> dict[bytes, bytes]:
    """Each name that is new to the file and only stands where another stood, with that other name."""
    old_lines, new_lines = set(before.lines), set(after.lines)
    if old_lines <= new_lines or new_lines <= old_lines:
        return {}
    gone = [before.text_at(index) for index, line in enumerate(before.lines) if line not in new_lines]
    come = [after.text_at(index) for index, line in enumerate(after.lines) if line not in old_lines]
    by_shape = defaultdict(list)
    for line in gone:
        by_shape[_shape(line)].append(NAME.findall(line))
    # A few names are quicker looked for than a file is split into all of its own.
    is_known = cache(before.has_name) if len(come) < 100 else set(NAME.findall(before.code)).__contains__
    votes: dict[bytes, Counter[bytes]] = defaultdict(Counter)
    for line in come:
        names = NAME.findall(line)
        for earlier in by_shape[_shape(line)][:_MOST_PAIRS]:
            pairs = {(new, old) for new, old in zip(names, earlier, strict=False) if new != old}
            if not any(is_known(new) or new in KEYWORDS or old in KEYWORDS for new, old in pairs):
                for new, old in pairs:
                    votes[new][old] += 1
    return {new: olds.most_common(1)[0][0] for new, olds in votes.items()}


def _shape(line: bytes) -> bytes:
    return b"".join(NAME.sub(b"x", line).split())
