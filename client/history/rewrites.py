"""Works out which commits are new versions of the ones that memories were written about.

Git's own word comes first: the reflog, the post-rewrite hook, and shas that it puts in messages. For the
rest, each memory carries marks: hashes of what a rewrite preserves. They are stored with the memory, so they
still match in a clone that never had the old commits.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cortex_memory.client.git.branches import in_line_with, recent_tips, unmerged
from cortex_memory.client.git.commits import Commit, list_commits, read_commits
from cortex_memory.client.git.patches import Span, read_patches
from cortex_memory.client.git.reflog import Report, Step

_CITED = re.compile(r"(?m)^\(cherry picked from commit (\w{40,64})\)|^commit (\w{40,64})\nAuthor: ")
_LISTED = re.compile(r"(?m)^[*-] (\S.*?)\s*$")


@dataclass(eq=False)
class Lineage:
    """A memory, with every commit that has stood for it."""

    id: str
    commits: list[str]
    marks: set[str] = field(default_factory=set)


class Rewrites:
    """A repository's evidence about a series of `steps`."""

    def __init__(self, root: Path, steps: Sequence[Step], reported: Sequence[Report] = ()) -> None:
        self.root, self.reported = root, reported
        steps = [*steps, *(Step(report.new) for report in reported)]
        olds = [sha for step in steps for sha in (step.replaces, step.left_behind) if sha]
        tips = dict.fromkeys([*(step.sha for step in steps), *olds, *(report.old for report in reported)])
        aside, self.branches = unmerged(root, [*tips, *recent_tips(root)])
        self.commits = {commit.sha: commit for commit in read_commits(root, dict.fromkeys([*tips, *aside]))}
        first_seen = {step.sha: step for step in reversed(steps) if step.sha in self.commits}
        self.steps = [step for step in dict.fromkeys(steps) if first_seen.get(step.sha) == step]
        self.patches = read_patches(
            root, [(step.sha, base) for step in self.steps for base in {None, step.replaces}]
        )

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
        refused: set[tuple[str, str]] = set()
        order = {step.sha: index for index, step in enumerate(self.steps)}
        grew = True
        while grew:
            self._mark(lineages)
            grew = False
            for step in self.steps:
                for lineage in _holding(lineages, self._replaced_by(step)) + self._likely(step, lineages):
                    if step.sha in lineage.commits or (lineage.id, step.sha) in refused:
                        continue
                    # Making a change again, after a revert, is a new change and not a copy.
                    is_older = order[step.sha] < order.get(lineage.commits[0], 0)
                    if is_older or in_line_with(self.root, step.sha, lineage.commits):
                        refused.add((lineage.id, step.sha))
                        continue
                    lineage.commits.append(step.sha)
                    lineage.marks |= self._own_marks(step.sha)
                    grew = True

    def _replaced_by(self, step: Step) -> set[str]:
        new = self.commits[step.sha]
        told = [report for report in self.reported if report.new == step.sha and report.old in self.commits]
        # After a rebase, the hook also pairs a skipped commit with whichever one came before it.
        confirmed = {
            report.old
            for report in told
            if report.command == "amend"
            or _authorship(self.commits[report.old]) == _authorship(new)
            or self._resemble(report.old, (new.sha, None))
            or (step.replaces and set(new.files) >= set(self.commits[report.old].files))
        }
        return confirmed | _cited(new) | ({step.replaces} if step.replaces else set())

    def _likely(self, step: Step, lineages: Sequence[Lineage]) -> list[Lineage]:
        commit = self.commits[step.sha]
        lineages = [lineage for lineage in lineages if lineage.commits != [step.sha]]
        by_patch = _marked(lineages, self._patch_mark(step.sha, step.replaces))
        if step.replaces:
            return by_patch or self._salvaged(step, lineages)
        by_identity = [] if step.fresh else _marked(lineages, _identity(commit))
        if by_both := [lineage for lineage in by_identity if lineage in by_patch]:
            return by_both
        return (
            [*by_identity, *by_patch] or _marked(lineages, _listed(commit)) or self._salvaged(step, lineages)
        )

    def _salvaged(self, step: Step, lineages: Sequence[Lineage]) -> list[Lineage]:
        """The memories of commits that a reset or rebase left behind, whose lines this step brings back."""
        if not step.left_behind:
            return []
        olds = list_commits(self.root, step.left_behind, f"^{step.sha}", limit=100)
        if not (holders := _holding(lineages, olds)):
            return []
        span = (step.sha, step.replaces)
        whole = (step.left_behind, next(iter(self.commits[step.sha].parents), None))
        self._load([whole, *((old, None) for old in olds if old in self.commits)])
        if self._patch_mark(*whole) & self._patch_mark(*span):
            return holders
        return _holding(holders, [old for old in olds if old in self.commits and self._resemble(old, span)])

    def _mark(self, lineages: Sequence[Lineage]) -> None:
        held = {sha for lineage in lineages for sha in lineage.commits if sha in self.commits}
        branches = [branch for branch in self.branches if branch.commits & held]
        self._load([*((sha, None) for sha in held), *((branch.tip, branch.base) for branch in branches)])
        for lineage in lineages:
            for sha in held.intersection(lineage.commits):
                lineage.marks |= self._own_marks(sha)
        for branch in branches:
            for lineage in _holding(lineages, branch.commits):
                lineage.marks |= self._patch_mark(branch.tip, branch.base)

    def _own_marks(self, sha: str) -> set[str]:
        commit = self.commits[sha]
        return (
            self._patch_mark(sha) | _identity(commit) | _marks(["subject", commit.subject], commit.files[:3])
        )

    def _patch_mark(self, sha: str, base: str | None = None) -> set[str]:
        patch_id = self.patches[sha, base].id
        return {patch_id} if patch_id else set()

    def _resemble(self, old: str, new: Span) -> bool:
        self._load([(old, None)])
        return self.patches[old, None].resembles(self.patches[new])

    def _load(self, spans: Iterable[Span]) -> None:
        self.patches |= read_patches(self.root, [span for span in spans if span not in self.patches])


def _holding(lineages: Iterable[Lineage], shas: Iterable[str]) -> list[Lineage]:
    wanted = set(shas)
    return [lineage for lineage in lineages if not wanted.isdisjoint(lineage.commits)]


def _marked(lineages: Iterable[Lineage], marks: set[str]) -> list[Lineage]:
    return [lineage for lineage in lineages if not marks.isdisjoint(lineage.marks)]


def _cited(commit: Commit) -> set[str]:
    return {picked or squashed for picked, squashed in _CITED.findall(commit.message)}


def _authorship(commit: Commit) -> list[str]:
    return [commit.email, commit.at, commit.subject]


def _identity(commit: Commit) -> set[str]:
    """What a rebase or a cherry-pick keeps even when a conflict alters the patch."""
    return _marks(_authorship(commit), commit.files[:3])


def _listed(commit: Commit) -> set[str]:
    """A forge lists the subjects of the commits that it squashed."""
    subjects = _LISTED.findall(commit.body)[:50]
    return {mark for subject in subjects for mark in _marks(["subject", subject], commit.files[:50])}


def _marks(words: list[str], paths: list[str]) -> set[str]:
    """One mark for each path, so that commits match only when they have a file in common."""
    return {
        hashlib.sha1("\0".join([*words, path]).encode(), usedforsecurity=False).hexdigest() for path in paths
    }
