"""Works out which commits are new versions of the ones that memories were written about.

Git's own word comes first: the reflog, the post-rewrite hook, and shas that it puts in messages. For the
rest, each memory carries marks: hashes of what a rewrite preserves. They are stored with the memory, so they
still match in a clone that never had the old commits.

A rebase may be thousands of commits long, so no step runs through all memories, or starts a git of its own.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cortex_memory.client.git.branches import Ancestry, recent_tips, unmerged
from cortex_memory.client.git.commits import Commit, list_commits, read_commits
from cortex_memory.client.git.patches import Patch, Span, read_patches, stream_patches
from cortex_memory.client.git.reflog import Report, Step

_CITED = re.compile(r"(?m)^\(cherry picked from commit (\w{40,64})\)|^commit (\w{40,64})\nAuthor: ")
_LISTED = re.compile(r"(?m)^[*-] (\S.*)$")
_LISTED_MARKS = 50_000  # for one commit: its subjects times its files


@dataclass(eq=False)
class Lineage:
    """A memory, with every commit that has stood for it."""

    id: str
    commits: list[str]
    marks: set[str] = field(default_factory=set)


class _Index:
    """Lineages by their commits and by their marks."""

    def __init__(self, lineages: Sequence[Lineage]) -> None:
        self._by_commit: defaultdict[str, list[Lineage]] = defaultdict(list)
        self._by_mark: defaultdict[str, list[Lineage]] = defaultdict(list)
        for lineage in lineages:
            for sha in lineage.commits:
                self._by_commit[sha].append(lineage)
            for mark in lineage.marks:
                self._by_mark[mark].append(lineage)

    def extend(self, lineage: Lineage, sha: str) -> None:
        lineage.commits.append(sha)
        self._by_commit[sha].append(lineage)

    def mark(self, lineage: Lineage, marks: set[str]) -> None:
        for mark in marks - lineage.marks:
            lineage.marks.add(mark)
            self._by_mark[mark].append(lineage)

    def holding(self, shas: Iterable[str]) -> list[Lineage]:
        return list(dict.fromkeys(lineage for sha in shas for lineage in self._by_commit.get(sha, ())))

    def marked(self, marks: Iterable[str], but: str) -> list[Lineage]:
        """Except those that only the commit `but` has stood for: it is no copy of itself."""
        found = dict.fromkeys(lineage for mark in marks for lineage in self._by_mark.get(mark, ()))
        return [lineage for lineage in found if lineage.commits != [but]]


@dataclass
class _LeftBehind:
    """The commits that one reset or rebase left behind, as far as memories stand for them."""

    shas: list[str]
    by_line: defaultdict[str, list[str]]  # of their patches


class Rewrites:
    """A repository's evidence about a series of `steps`."""

    def __init__(self, root: Path, steps: Sequence[Step], reported: Sequence[Report] = ()) -> None:
        self.root = root
        self._reported: defaultdict[str, list[Report]] = defaultdict(list)
        for report in reported:
            self._reported[report.new].append(report)

        steps = [*steps, *(Step(report.new) for report in reported)]
        olds = [sha for step in steps for sha in (step.replaces, step.left_behind) if sha]
        tips = dict.fromkeys([*(step.sha for step in steps), *olds, *(report.old for report in reported)])
        aside, self._branches = unmerged(root, [*tips, *recent_tips(root)])
        if left := {step.leaves for step in steps if step.leaves}:
            aside += list_commits(root, *left, "^HEAD")
        self.commits = {commit.sha: commit for commit in read_commits(root, dict.fromkeys([*tips, *aside]))}

        first_seen: dict[str, Step] = {}
        for step in steps:
            if step.sha in self.commits:
                first_seen.setdefault(step.sha, step)
        self.steps = list(first_seen.values())
        self._step_of = first_seen

        self._patch_ids: dict[Span, str | None] = {}
        self._patches: dict[Span, Patch] = {}  # only those whose lines have to be compared
        self._left_behind: dict[str, _LeftBehind] = {}
        self._load_ids((step.sha, base) for step in self.steps for base in {None, step.replaces})

    def wanted(self) -> tuple[set[str], set[str]]:
        """The commits and the marks whose memories `follow` needs to be given."""
        shas, marks = set(self.commits), set()
        for step in self.steps:
            commit = self.commits[step.sha]
            shas |= _cited(commit)
            marks |= _identity(commit) | _listed(commit) | self._patch_mark(step.sha, step.replaces)
            marks |= self._patch_mark(step.sha)
        return shas, marks

    def follow(self, lineages: Sequence[Lineage]) -> None:
        """Add to each lineage its new commits, oldest first, and the marks by which to know later ones."""
        index = _Index(lineages)
        order = {step.sha: number for number, step in enumerate(self.steps)}
        ancestry = Ancestry(self.root, {*order, *(sha for each in lineages for sha in each.commits)})
        grew = True
        while grew:
            self._mark(lineages, index)
            grew = False
            for step in self.steps:
                for lineage in index.holding(self._replaced_by(step)) + self._likely(step, index):
                    if step.sha in lineage.commits or order[step.sha] < order.get(lineage.commits[0], 0):
                        continue
                    # Making a change again, after a revert, is a new change and not a copy.
                    if ancestry.in_line_with(step.sha, lineage.commits):
                        continue
                    index.extend(lineage, step.sha)
                    index.mark(lineage, self._own_marks(step.sha))
                    grew = True

    def is_same_patch(self, old: str, new: str) -> bool:
        ids = [self._patch_ids.get((sha, None)) for sha in (old, new)]
        return ids[0] is not None and ids[0] == ids[1]

    def _replaced_by(self, step: Step) -> set[str]:
        olds = _cited(self.commits[step.sha])
        if step.replaces:
            olds.add(step.replaces)
        for report in self._reported.get(step.sha, ()):
            if report.old in self.commits and self._is_confirmed(report, step):
                olds.add(report.old)
        return olds

    def _is_confirmed(self, report: Report, step: Step) -> bool:
        """After a rebase, the hook also pairs a skipped commit with whichever one came before it."""
        old, new = self.commits[report.old], self.commits[report.new]
        if report.command == "amend" or _authorship(old) == _authorship(new):
            return True
        if step.replaces and set(new.files) >= set(old.files):  # it was folded in
            return True
        self._load([(old.sha, None), (new.sha, None)])
        return self._patches[old.sha, None].resembles(self._patches[new.sha, None])

    def _likely(self, step: Step, index: _Index) -> list[Lineage]:
        commit = self.commits[step.sha]
        by_patch = index.marked(self._patch_mark(step.sha, step.replaces), but=step.sha)
        if step.replaces:
            return by_patch or self._salvaged(step, index)
        identity = set() if step.fresh else _identity(commit)
        if by_both := [lineage for lineage in by_patch if not identity.isdisjoint(lineage.marks)]:
            return by_both
        if by_either := index.marked(identity, but=step.sha) + by_patch:
            return by_either
        return index.marked(_listed(commit), but=step.sha) or self._salvaged(step, index)

    def _salvaged(self, step: Step, index: _Index) -> list[Lineage]:
        """The memories of commits that a reset or rebase left behind, whose lines this step brings back."""
        if not step.left_behind or not (left := self._left_by(step, index)).shas:
            return []
        span = (step.sha, step.replaces)
        parent = next(iter(self.commits[step.sha].parents), None)
        before = self._step_of.get(parent or "")
        if not before or before.left_behind != step.left_behind:  # only the first can stand for them all
            self._load_ids([(step.left_behind, parent)])
            if self._patch_mark(step.left_behind, parent) & self._patch_mark(*span):
                return index.holding(left.shas)
        patch = self._patches[span]
        alike = {old for line in patch.substance for old in left.by_line.get(line, ())}
        return index.holding(old for old in sorted(alike) if self._patches[old, None].resembles(patch))

    def _left_by(self, step: Step, index: _Index) -> _LeftBehind:
        assert step.left_behind
        if step.left_behind not in self._left_behind:
            olds = list_commits(self.root, step.left_behind, f"^{step.sha}")
            left = _LeftBehind([old for old in olds if index.holding([old])], defaultdict(list))
            if left.shas:
                readable = [old for old in left.shas if old in self.commits]
                later = [each for each in self.steps if each.left_behind == step.left_behind]
                self._load(
                    [*((old, None) for old in readable), *((each.sha, each.replaces) for each in later)]
                )
                for old in readable:
                    for line in self._patches[old, None].substance:
                        left.by_line[line].append(old)
            self._left_behind[step.left_behind] = left
        return self._left_behind[step.left_behind]

    def _mark(self, lineages: Sequence[Lineage], index: _Index) -> None:
        self._left_behind.clear()  # more of those commits may have a memory by now
        held = {sha for lineage in lineages for sha in lineage.commits if sha in self.commits}
        branches = [branch for branch in self._branches if not held.isdisjoint(branch.commits)]
        self._load_ids([*((sha, None) for sha in held), *((branch.tip, branch.base) for branch in branches)])
        for lineage in lineages:
            for sha in lineage.commits:
                if sha in held:
                    index.mark(lineage, self._own_marks(sha))
        for branch in branches:
            for lineage in index.holding(branch.commits):
                index.mark(lineage, self._patch_mark(branch.tip, branch.base))

    def _own_marks(self, sha: str) -> set[str]:
        commit = self.commits[sha]
        subject = _marks(["subject", commit.subject], commit.files[:3])
        return self._patch_mark(sha) | _identity(commit) | subject

    def _patch_mark(self, sha: str, base: str | None = None) -> set[str]:
        patch_id = self._patch_ids[sha, base]
        return {patch_id} if patch_id else set()

    def _load_ids(self, spans: Iterable[Span]) -> None:
        missing = [span for span in spans if span not in self._patch_ids]
        for span, patch in stream_patches(self.root, missing):
            self._patch_ids[span] = patch.id

    def _load(self, spans: Iterable[Span]) -> None:
        self._patches |= read_patches(self.root, [span for span in spans if span not in self._patches])


def _cited(commit: Commit) -> set[str]:
    return {picked or squashed for picked, squashed in _CITED.findall(commit.message)}


def _authorship(commit: Commit) -> list[str]:
    return [commit.email, commit.at, commit.subject]


def _identity(commit: Commit) -> set[str]:
    """What a rebase or a cherry-pick keeps even when a conflict alters the patch."""
    return _marks(_authorship(commit), commit.files[:3])


def _listed(commit: Commit) -> set[str]:
    """A forge lists the subjects of the commits that it squashed."""
    subjects = _LISTED.findall(commit.body)
    marks: set[str] = set()
    for subject in subjects:
        marks |= _marks(["subject", subject.rstrip()], commit.files[: _LISTED_MARKS // len(subjects)])
    return marks


def _marks(words: list[str], paths: list[str]) -> set[str]:
    """One mark for each path, so that commits match only when they have a file in common."""
    return {
        hashlib.sha1("\0".join([*words, path]).encode(), usedforsecurity=False).hexdigest() for path in paths
    }
