"""Checkout labels: how a memory stands in this work tree. Any number of them costs at most four git calls."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from cortex_memory.client.git.branches import branches_holding
from cortex_memory.client.git.diffs import is_generated
from cortex_memory.client.git.graph import Graph
from cortex_memory.client.git.patches import Patch, read_patches
from cortex_memory.client.git.runner import object_reader
from cortex_memory.client.history import position
from cortex_memory.client.history.lines import Text
from cortex_memory.client.history.symbols import definitions_named_in
from cortex_memory.client.importers.documents.labels import differences
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.items import Item, Label
from cortex_memory.protocol.memories import revert_reason
from cortex_memory.protocol.redaction import redact
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.search import Hit
from cortex_memory.protocol.trails import Trail, Trails

_MAX_FILES = 30  # of one memory
_SUPPORTING = re.compile(r"(?i:test|docs?/|\.(?:md|rst|txt)$)|^[A-Z-]+$")
_COMMITTED = re.compile(r"(?m)^committer .*> (\d+) ")


@dataclass(frozen=True)
class Verdict:
    label: Label
    detail: str = ""
    by: str | None = None  # the commit that changed, reverted or removed it


@dataclass(frozen=True)
class Subject:
    """What a memory is about in one file."""

    path: str
    is_kept_in: Callable[[Text], bool]


def attach(workspace: Workspace, items: Sequence[Item | Hit]) -> None:
    """Give each item its checkout label."""
    if not workspace.root or not items:
        return
    found = workspace.client.trails_of(list({item.id for item in items}))
    by_id = verdicts(workspace.root, found, position.load(workspace).branches)
    for id, (label, detail) in differences(workspace.root, found.trails).items():
        by_id[id] = Verdict(label, detail)
    for item in items:
        if verdict := by_id.get(item.id):
            item.checkout, item.checkout_commit = verdict.label, verdict.by
            item.checkout_detail = verdict.detail or None


def verdicts(root: Path, found: Trails, own_branches: Collection[str]) -> dict[str, Verdict]:
    """By id. A memory that is about no code, or about history that a shallow clone lacks, has none."""
    trails = [trail for trail in found.trails if trail.memory.sha or trail.memory.paths]
    if not trails:
        return {}
    with object_reader(root) as read:
        if read("HEAD") is None:
            return {}
        judge = _Judge(root, read, trails, found.renames)
        return {trail.memory.id: verdict for trail in trails if (verdict := judge.of(trail, own_branches))}


class _Judge:
    def __init__(
        self,
        root: Path,
        read: Callable[[str], str | None],
        trails: list[Trail],
        renames: list[tuple[str, str]],
    ) -> None:
        self.root, self.read = root, read
        self.text = lru_cache(32)(lambda name: None if (text := read(name)) is None else Text(text))
        self.renamed: dict[str, list[str]] = defaultdict(list)
        for old, new in renames:
            self.renamed[old].append(new)
        self.present = {sha: text for trail in trails for sha in trail.commits if (text := read(sha))}
        times = [int(time) for text in self.present.values() for time in _COMMITTED.findall(text)[:1]]
        notes = [trail.memory.updated_at.timestamp() for trail in trails if not trail.memory.sha]
        head = [int(time) for time in _COMMITTED.findall(read("HEAD") or "")[:1]]
        self.graph = Graph(root, min([*times, *notes, *head], default=0))
        # An abbreviated sha, as CI may post, is known by the name that git prints.
        self.full = {sha: self.graph.find(sha) for sha in self.present}
        self.landed = {
            trail.memory.id: max(here, key=self.graph.times.__getitem__)
            for trail in trails
            if (here := [full for sha in trail.commits if (full := self.full.get(sha))])
        }
        own = [trail.commits[0] for trail in trails if trail.memory.id in self.landed]
        shas = [*self.landed.values(), *(sha for sha in own if sha in self.present and not self.full[sha])]
        self.patches = read_patches(root, [(sha, None) for sha in shas])
        aside = [sha for trail in trails if trail.memory.id not in self.landed for sha in trail.commits]
        self.branches = branches_holding(root, [sha for sha in aside if sha in self.present])

    def of(self, trail: Trail, own_branches: Collection[str]) -> Verdict | None:
        if not trail.memory.sha:
            return self._of_note(trail)
        if sha := self.landed.get(trail.memory.id):
            return self._of_change(trail, sha)
        if branch := next((self.branches[sha] for sha in trail.commits if sha in self.branches), None):
            return Verdict("other-branch", f"({one_line(branch, 60)})")
        recorded = one_line(trail.memory.branch or "", 60)
        if not self.present.keys() & trail.commits:
            if (self.root / ".git/shallow").exists():
                return None
            if recorded and trail.memory.branch not in own_branches:
                return Verdict("other-branch", f"({recorded}, not in this clone)")
        if recorded:
            return Verdict("gone", f"(its commit is on no branch here; it was on {recorded})")
        return Verdict("gone", "(its commit is on no branch here)")

    def _of_change(self, trail: Trail, sha: str) -> Verdict:
        subjects = list(self._written_by(trail, sha))
        verdict = self._of_subjects(subjects, lambda _: sha)
        if verdict.label == "current" and subjects:
            return verdict
        reverts = (self.graph.revert_of(commit) for commit in (sha, *trail.commits))
        if revert := next(filter(None, reverts), None):
            return Verdict("reverted", self._by(revert, reason=True), revert)
        if (
            not subjects
            and not self._any_exists(trail.memory.paths)
            and self._any_exists(trail.memory.paths, sha)
        ):
            return Verdict("gone", "(its files no longer exist)")
        return verdict

    def _written_by(self, trail: Trail, sha: str) -> Iterator[Subject]:
        """The lines that the commit wrote. Of a squash, only those that came from this memory's commit."""
        added = self.patches[sha, None].added
        stored = Patch(f"\n{trail.memory.diff or ''}")  # for a commit that this clone has pruned or never had
        own = self.patches.get((trail.commits[0], None), stored) if trail.commits[0] != sha else None
        paths = [path for path in added if added[path] and not is_generated(path)]
        if self.full.get(trail.commits[0]) != sha:
            names = {name for path in trail.memory.paths for name in self._names(path)}
            paths = [path for path in paths if path in names]
        # The first file that has changed names the commit responsible, so the code goes first.
        paths.sort(key=lambda path: (bool(_SUPPORTING.search(path)), -sum(map(len, added[path]))))
        for path in paths[:_MAX_FILES]:
            if then := self.text(f"{sha}:{path}"):
                runs = (own and _within(then, added[path], own.substance)) or added[path]
                yield Subject(path, then.lines_at(runs))

    def _of_note(self, trail: Trail) -> Verdict:
        memory = trail.memory
        near = self.graph.around(memory.updated_at.timestamp())
        if not self._any_exists(memory.paths) and not any(map(self._on_disk, memory.paths)):
            if memory.branch and self._any_exists(memory.paths, f"refs/heads/{memory.branch}"):
                return Verdict("other-branch", f"({one_line(memory.branch, 60)})")
            return Verdict("gone", "(its files no longer exist)")
        subjects = []
        for path in memory.paths[:_MAX_FILES]:
            versions = [trail.blobs.get(path), *(f"{sha}:{path}" for sha in near[:1])]
            if source := next(filter(None, map(self.read, filter(None, versions))), None):
                then = Text(source)
                runs = definitions_named_in(source, trail.symbols, memory.title, memory.text)
                subjects.append(Subject(path, then.definitions_at(runs) if runs else then.is_mostly_in))
        # A note may describe code that was committed only after it was written.
        subjects = [subject for subject in subjects if self._any_exists([subject.path])]
        return self._of_subjects(subjects, lambda holds: next(filter(holds, near), None))

    def _of_subjects(
        self, subjects: Sequence[Subject], find_start: Callable[[Callable[[str], bool]], str | None]
    ) -> Verdict:
        lost = next((subject for subject in subjects if not self._holds(subject, "HEAD")), None)
        if not lost:
            return Verdict("current")
        label: Label = "changed" if self._any_exists([subject.path for subject in subjects]) else "gone"

        def holds(sha: str) -> bool:
            return self._holds(lost, sha) if label == "changed" else self._any_exists([lost.path], sha)

        if not (start := find_start(holds)):
            return Verdict(label)
        culprit = self.graph.first_failing(start, holds)
        return Verdict(label, self._by(culprit), culprit)

    def _holds(self, subject: Subject, revision: str) -> bool:
        texts = (self.text(f"{revision}:{name}") for name in self._names(subject.path))
        return any(text and subject.is_kept_in(text) for text in texts)

    def _any_exists(self, paths: Sequence[str], revision: str = "HEAD") -> bool:
        names = (name for path in paths[:_MAX_FILES] for name in self._names(path))
        return any(self.read(f"{revision}:{name}") is not None for name in names)

    def _on_disk(self, path: str) -> bool:
        return os.path.lexists(self.root / path)

    def _names(self, path: str) -> list[str]:
        names = [path]
        for name in names:
            names += [new for new in self.renamed.get(name, ()) if new not in names]
        return names

    def _by(self, sha: str, reason: bool = False) -> str:
        subject, _, body = (self.read(sha) or "").partition("\n\n")[2].partition("\n")
        why = revert_reason(body) if reason else ""
        return f"by {sha[:10]}: {one_line(redact(why or subject), 160 if why else 70)}"


def _within(text: Text, runs: Sequence[range], wanted: set[str]) -> list[range]:
    """The parts of `runs` whose lines are among the added lines `wanted`."""
    inside = [
        n for run in runs for n in run if n < len(text.lines) and f"+{text.lines[n].decode()}" in wanted
    ]
    groups = (
        [n for _, n in group] for _, group in groupby(enumerate(inside), lambda pair: pair[1] - pair[0])
    )
    return [range(group[0], group[-1] + 1) for group in groups]
