"""Whether some lines of a file are still there in a later version of it."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from rapidfuzz.distance import Indel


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

    def keeps(self, earlier: "Text", runs: Sequence[range], *, whole: bool = False) -> bool:
        """Whether `runs` of `earlier` survive, moved or not. If `whole`, nothing may be put inside one."""
        doubtful = []
        for run in runs:
            block = b"".join(earlier.lines[run.start : run.stop])
            if re.search(rb"[\w\x80-\xff]", block) and self.count(block) < earlier.count(block):
                doubtful.append(run)
        if not doubtful or whole:
            return not doubtful
        # A copy of the block elsewhere may be what changed, or lines may have been put inside it.
        lost = {edit.src_pos for edit in Indel.editops(earlier.lines, self.lines) if edit.tag == "delete"}
        return not any(
            index in lost and re.search(rb"[\w\x80-\xff]", earlier.lines[index])
            for run in doubtful
            for index in run
        )
