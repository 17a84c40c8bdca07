"""Whether some lines of a file are still there in a later version of it."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate

from rapidfuzz.distance import Indel

_WORD = re.compile(rb"[\w\x80-\xff]")


class Text:
    """A version of a file, with its spacing ignored."""

    def __init__(self, text: str) -> None:
        self.lines = text.encode().translate(None, b" \t\r").split(b"\n")
        self._joined = b"".join(self.lines)

    @cached_property
    def _breaks(self) -> set[int]:
        return {0, *accumulate(map(len, self.lines))}

    def count(self, block: bytes) -> int:
        """How often `block` fills whole lines, however it is wrapped."""
        found, start = 0, self._joined.find(block)
        while start >= 0:
            found += start in self._breaks and start + len(block) in self._breaks
            start = self._joined.find(block, start + len(block))
        return found

    def definitions_at(self, runs: Sequence[range]) -> Callable[["Text"], bool]:
        """A test of whether a later version has each of these runs whole, moved or not."""
        return lambda later: not self._disturbed(runs, later)

    def lines_at(self, runs: Sequence[range]) -> Callable[["Text"], bool]:
        """A test of whether a later version still has these lines, even with others put between them."""

        def is_kept_in(later: Text) -> bool:
            if not (doubtful := self._disturbed(runs, later)):
                return True
            # It may be a copy of the run, elsewhere in the file, that has changed.
            lost = {edit.src_pos for edit in Indel.editops(self.lines, later.lines) if edit.tag == "delete"}
            return not any(
                index in lost and _WORD.search(self.lines[index]) for run in doubtful for index in run
            )

        return is_kept_in

    def is_mostly_in(self, later: "Text") -> bool:
        lines = set(filter(_WORD.search, self.lines))
        return 2 * len(lines.intersection(later.lines)) >= len(lines)

    def _disturbed(self, runs: Sequence[range], later: "Text") -> list[range]:
        if later._joined == self._joined:
            return []
        blocks = ((run, b"".join(self.lines[run.start : run.stop])) for run in runs)
        return [
            run for run, block in blocks if _WORD.search(block) and later.count(block) < self.count(block)
        ]
