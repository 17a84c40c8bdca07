"""Whether an edit undoes what a commit did to a file.

A commit is undone if the edit goes back to the lines that it removed, or drops its lines while the code
around them stays. Shape decides. A commit known to be a fix only gets more benefit of the doubt.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cortex_memory.client.guard.edits import KEYWORDS, NAME, Block, Edit
from cortex_memory.client.guard.files import sort_of
from cortex_memory.client.guard.fingerprints import tokens
from cortex_memory.client.guard.hunks import Hunk, Site, locate

MOST = 0.6
_FEW = 2  # lines. Any code may share this many with a commit by chance
_MANY = 6  # lines. So many are known wherever in the file they come back
_SLACK = 2  # lines between a hunk and a block of the edit that still count as one place
_REWRITE = 30  # a change that takes out this many lines for each line of a fix is a rewrite
_DEFINITION = re.compile(
    rb"(?!(?:if|else|for|while|try|with|assert)\b)\S|\s*(?:\w+ )*(?:def|class|fn|func|function)\b"
)


class Fix(NamedTuple):
    """What a small commit, or a revert, did to one file."""

    hunks: list[Hunk]
    stated: bool  # its message says that it mends or reverts something, or someone registered a reason
    commit_lines: int  # that the commit changed, in all files

    @property
    def lines(self) -> int:
        return sum(len(hunk.added) + len(hunk.removed) for hunk in self.hunks)


class Undoing(NamedTuple):
    at: int  # an index of the file as it is now
    evidence: set[int]  # the fingerprints that were taken out or put back


class _Part(NamedTuple):
    """What an edit does to one hunk."""

    hunk: Hunk
    taken: dict[int, int]  # of its added lines, those taken out: from place in the hunk to index in the file
    restored: list[int]  # of its removed lines, the fingerprints of those put back
    blocks: list[Block]

    @property
    def undone(self) -> int:
        return len(self.taken) + len(self.restored)

    @property
    def is_whole(self) -> bool:
        return self.undone == len(self.hunk.added) + len(self.hunk.removed)


def undoing(edit: Edit, fix: Fix, change: Sequence[Edit]) -> Undoing | None:
    """`change` has every edit that was made along with this one, since code may move between files."""
    if not fix.stated and sort_of(edit.path) == "config":  # versions and settings go back and forth
        return None
    found = _Comparison(edit, fix, change)
    if found.goes_back() or found.drops():
        return found.undoing()
    # What looks like a rename may undo a swap of one name for another. Real renames take more than one line.
    if not fix.stated and fix.commit_lines > 2:
        return None
    for reading in edit.other_readings:
        found = _Comparison(reading, fix, change)
        if found.goes_back():
            return found.undoing()
    return None


class _Comparison:
    def __init__(self, edit: Edit, fix: Fix, change: Sequence[Edit]) -> None:
        self.edit, self.fix, self.change = edit, fix, change
        self.lost = sum(other.lost.total() for other in change)
        self.changed = edit.lost.keys() | edit.gained.keys()  # any other line has at most moved
        self.others = [other for other in change if other.path != edit.path]
        # A diff cannot tell a docstring's lines from code. They are no part of what could be undone.
        self.added = sum(not edit.before.is_prose(value) for hunk in fix.hunks for value in hunk.added)
        self.lines = self.added + sum(
            not edit.after.is_prose(value) for hunk in fix.hunks for value in hunk.removed
        )
        self.parts = [part for hunk in fix.hunks if (part := self._part(hunk))]
        self.taken = [index for part in self.parts for index in part.taken.values()]
        self.restored = [value for part in self.parts for value in part.restored]
        blocks = {block for part in self.parts for block in part.blocks}
        # All the code that is replaced in those places, and all that replaces it.
        self.old = {index for block in blocks for index in block.old} - edit.before.prose
        self.new = {index for block in blocks for index in block.new} - edit.after.prose

    def undoing(self) -> Undoing:
        largest = max(self.parts, key=lambda part: part.undone)
        evidence = {self.edit.before.fingerprints[index] for index in self.taken}
        return Undoing(largest.blocks[0].new.start, evidence.union(self.restored))

    def goes_back(self) -> bool:
        """The lines that the commit removed are back, in place of its own."""
        restored = len(self.restored)
        if not restored:
            return False
        # `return None` comes back wherever new code is written.
        if restored <= _FEW and len(self.new) > restored + 3:
            return False
        undone = len(self.taken) + restored
        # Amid a rewrite, a line or two go back by chance. Only a known fix in code is worth a word then.
        is_minor = not self.fix.stated or sort_of(self.edit.path) == "config"
        if is_minor and undone <= _FEW + 1 and self.lost > _REWRITE:
            return False
        if undone >= MOST * self.lines:
            return True
        # A fix in several places may be undone in one of them.
        if is_minor or 4 * undone < self.lines:
            return False
        return any(part.taken and part.restored and part.is_whole for part in self.parts)

    def drops(self) -> bool:
        """What the commit put in is gone, though the old lines may not be back."""
        edit, fix, taken = self.edit, self.fix, len(self.taken)
        if not taken or taken < (0.5 if fix.stated else MOST) * self.added:
            return False
        if 3 * fix.lines < fix.commit_lines:  # the heart of the commit is in another file
            return False
        if len(self.old) > 1.5 * taken + 1:  # the code around it goes too
            return False
        if self.lost > _REWRITE * taken:
            return False
        if not self._loses_the_point() or self._removes_a_feature() or self._rewrites_elsewhere():
            return False
        if fix.stated and sort_of(edit.path) == "code":
            return len(self.new) <= taken
        if len(self.new) > len(self.restored) + len(self.old) - taken:  # something else takes its place
            return False
        # With no word from its author, a commit that added a function or an import is taken for a feature.
        return fix.stated or not any(_DEFINITION.match(edit.before.text_at(index)) for index in self.taken)

    def _part(self, hunk: Hunk) -> _Part | None:
        """None unless the hunk was in the file, and the edit undoes some of it in that very place."""
        if self.changed.isdisjoint([*hunk.added, *hunk.removed]):
            return None
        sites = [site for site in locate(hunk, self.edit.before) if _is_in_place(hunk, site)]
        parts = [self._part_at(hunk, site.found, self.edit.blocks_near(site.span, _SLACK)) for site in sites]
        if not hunk.added and len(set(hunk.removed)) >= _MANY:
            parts += [self._part_at(hunk, [], [block]) for block in self.edit.blocks if len(block.new) > _FEW]
        return max((part for part in parts if part.undone), key=lambda part: part.undone, default=None)

    def _part_at(self, hunk: Hunk, found: list[int | None], blocks: list[Block]) -> _Part:
        before, after = self.edit.before, self.edit.after
        balance: Counter[int] = Counter()
        for block in blocks:
            balance.update(after.fingerprints[index] for index in block.new if index not in after.prose)
            balance.subtract(before.fingerprints[index] for index in block.old if index not in before.prose)
        # One `return None` in another file does not mean that the hunk has gone there.
        moved = [value for value in hunk.added if any(value in other.gained for other in self.others)]
        if len(moved) < MOST * len(hunk.added):
            moved = []
        taken, restored = {}, []
        for place, (value, index) in enumerate(zip(hunk.added, found, strict=True)):
            if index is not None and balance[value] < 0 and value in self.changed and value not in moved:
                balance[value] += 1
                taken[place] = index
        for value in hunk.removed:
            if balance[value] > 0 and value in self.changed:
                balance[value] -= 1
                restored.append(value)
        # A block that only happens to lie near is another matter.
        own = [
            block
            for block in blocks
            if any(index in block.old for index in taken.values())
            or any(after.fingerprints[index] in restored for index in block.new)
        ]
        return _Part(hunk, taken, restored, own or blocks)

    def _loses_the_point(self) -> bool:
        """The tokens that the commit brought to its lines are gone, and those that it found there remain.

        A fix made `if ready:` into `if ready and not closed:`. Then `if self.ready:` loses its point, while
        `if self.ready and not closed:` keeps it, and deleting the line removes more than the fix.
        """
        novel: set[bytes] = set()
        older: set[bytes] = set()
        for part in self.parts:
            for place, index in part.taken.items():
                mask = part.hunk.novel[place] if place < len(part.hunk.novel) else -1
                for position, token in enumerate(tokens(self.edit.before.text_at(index))):
                    (novel if mask >> position & 1 else older).add(token)
        novel -= older
        written = {token for index in self.new for token in tokens(self.edit.after.text_at(index))}
        if len(older & written) < MOST * len(older):
            return False
        return bool(novel) and len(novel & written) <= len(novel) / 4

    def _removes_a_feature(self) -> bool:
        """The lines use a name that other code used too, and that the change removes from all of it."""
        own = Counter(name for index in self.taken for name in NAME.findall(self.edit.before.text_at(index)))
        suspects = [name for name in own if not _is_common(name) and not self.edit.after.has_name(name)]
        if not suspects:
            return False
        uses: Counter[bytes] = Counter()
        for edit in self.change:
            for value, copies in edit.lost.items():
                uses.update(NAME.findall(edit.before.text_at(edit.before.indexes[value][0])) * copies)
        rest_of_the_commit = self.fix.commit_lines - len(self.taken) - len(self.restored)
        return any(uses[name] > own[name] + rest_of_the_commit for name in suspects)

    def _rewrites_elsewhere(self) -> bool:
        """Most of the lines have a likeness among the change's new lines, as when a helper is extracted."""
        new_lines = []
        for edit in self.change:
            for value in edit.gained:
                index = edit.after.indexes[value][0]
                if edit is not self.edit or index not in self.new:
                    new_lines.append(set(tokens(edit.after.text_at(index))))
        alike = 0
        for index in self.taken:
            own = set(tokens(self.edit.before.text_at(index)))
            alike += any(2 * len(own & line) > len(own | line) for line in new_lines)
        return 2 * alike > len(self.taken)


def _is_common(name: bytes) -> bool:
    return name in KEYWORDS or name.endswith((b"Error", b"Exception"))


def _is_in_place(hunk: Hunk, site: Site) -> bool:
    """A line or two may be anybody's, so they need a neighbour. A gap is known by its neighbours alone."""
    around = len(hunk.above) + len(hunk.below)
    if not hunk.added:
        return 2 * site.neighbours >= around
    own = len(site.indexes)
    if 2 * own < len(hunk.added):
        return False
    return own > _FEW or site.neighbours > 0 or not around
