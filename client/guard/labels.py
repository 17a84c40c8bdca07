"""Labels: how memories stand in a work tree. Fingerprints are held against its files, so git seldom runs."""

from array import array
from collections.abc import Callable, Collection
from datetime import datetime
from functools import partial
from typing import NamedTuple

from cortex_memory.client.guard import subjects
from cortex_memory.client.guard.edits import Edit
from cortex_memory.client.guard.fingerprints import Source
from cortex_memory.client.guard.hunks import Hunk
from cortex_memory.client.guard.subjects import Json, Subject
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history.symbols import last_part
from cortex_memory.protocol.render.text import one_line

_CHANGED = 1 / 8  # of a memory's lines. One line of a fix is that, and one line of a feature is not
_SMALL = 16  # lines of a commit, among which each one counts
_MOST_FILES = 10  # of one note
_MOST_ASKED = 40  # fingerprints of one loss


class Verdict(NamedTuple):
    label: str
    detail: str = ""
    by: str | None = None  # the commit that changed, reverted or removed it
    place: str | None = None  # where a note's lines are now

    def marks(self) -> Json:
        """As the fields of an item."""
        detail = self.detail or None
        return {
            "checkout": self.label,
            "checkout_detail": detail,
            "checkout_commit": self.by,
            "place": self.place,
        }


class _Loss(NamedTuple):
    """What has become of one subject."""

    subject: Subject
    path: str | None  # of its file today, if there is one
    removed: list[int]
    added: list[int]  # lines that have been put in among a note's own
    symbol_is_gone: bool = False

    @property
    def size(self) -> int:
        return max(len(self.removed), len(self.added))


class _Doubt(NamedTuple):
    """A memory that seems not to be current. Its label waits for the commits that may be responsible."""

    tie: Json
    label: str
    detail: str
    worst: _Loss
    since: str


class Labeller:
    def __init__(self, tree: Tree, found: Json, own_branches: Callable[[], Collection[str]] = tuple) -> None:
        """`found` is the daemon's `Ties`. `own_branches` are those that have been checked out here."""
        self.tree, self.ties, self.own_branches = tree, found["ties"], own_branches
        self.names = subjects.Names(found["renames"])

    def verdicts(
        self,
        find_culprits: Callable[[list[Json]], list[list[Json]]],
        in_time: Callable[[], bool] = lambda: True,
    ) -> dict[str, Verdict]:
        """By id. A memory about history that a shallow clone lacks has none."""
        verdicts, doubts = {}, []
        for tie in self.ties if self.tree.head else ():
            if not in_time():
                break
            if tie["kind"] == "episode":  # it tells what happened, which stays so
                continue
            outcome = self._of_change(tie) if tie["commits"] else self._of_note(tie)
            if isinstance(outcome, _Doubt):
                doubts.append(outcome)
            elif outcome:
                verdicts[tie["id"]] = outcome
        if doubts:
            culprits = find_culprits([self._question(doubt) for doubt in doubts])
            for doubt, suspects in zip(doubts, culprits, strict=True):
                verdicts[doubt.tie["id"]] = self._settle(doubt, suspects)
        return verdicts

    # Changes

    def _of_change(self, tie: Json) -> Verdict | _Doubt | None:
        landed = next((sha for sha in tie["commits"] if sha in self.tree.ancestors), None)
        if not landed:
            return self._elsewhere(tie)
        footprints = self._footprints(tie, landed)
        lines = sum(len(each["added"]) for each in footprints)
        losses = [self._commit_loss(each, lines <= _SMALL) for each in subjects.of_commit(footprints)]
        is_kept = sum(loss.size for loss in losses) < max(_CHANGED * lines, 1)
        if is_kept and lines:
            return Verdict("current")
        if (revert := tie["revert"]) and revert["sha"] in self.tree.ancestors:
            return Verdict(
                "reverted", f"by {revert['sha'][:10]}: {one_line(revert['reason'])}", revert["sha"]
            )
        if not footprints and not tie["paths"]:  # a merge: the commits that it brought speak of the code
            return None
        if is_kept:  # it put no line in: it removed some, or changed only comments or binary files
            had_files = any(each["role"] != "deleted" for each in footprints)
            if had_files and not self._any_exists(tie["paths"]):
                return Verdict("gone", "(its files no longer exist)")
            return Verdict("current")
        return self._doubt(tie, losses, footprints[0]["at"])

    def _commit_loss(self, subject: Subject, is_small: bool) -> _Loss:
        """Every search comes here, so a hunk is looked for only where a glance at the file leaves doubt."""
        names = self.names.of(subject.path)
        path, held = next(
            ((name, held) for name in names if (held := self.tree.fingerprints(name))), ("", None)
        )
        if not held:
            return self._loss(subject)
        missing = {value for hunk in subject.hunks for value in hunk.added}.difference(held)
        if missing and path.endswith(".py"):  # they may be a docstring's
            return self._loss(subject)
        # Among few lines it matters that one which the file has may be a twin, and its own be gone.
        whole = (hunk for hunk in subject.hunks if missing.isdisjoint(hunk.added))
        if is_small and not all(_stands(hunk, held.tobytes()) for hunk in whole):
            return self._loss(subject)
        lost = [value for hunk in subject.hunks for value in hunk.added if value in missing]
        return _Loss(subject, path, lost, [])

    def _footprints(self, tie: Json, landed: str) -> list[Json]:
        """Of a squash, only the lines that came from this memory's own commit."""
        own = tie["commits"][0]
        for sha in (own, landed):
            if sha in tie["fingerprinted"]:
                found = [each for each in tie["footprints"] if each["sha"] == sha]
                return [each for each in found if sha == own or each["path"] in tie["paths"]]
        from cortex_memory.client.guard.commits import footprints_of  # slow to load, and seldom needed

        return footprints_of(self.tree.root, own) or footprints_of(self.tree.root, landed)

    def _elsewhere(self, tie: Json) -> Verdict | None:
        from cortex_memory.client.git.branches import branches_holding

        present = [sha for sha in tie["commits"] if self.tree.stored(sha)]
        if branches := branches_holding(self.tree.root, present):
            return Verdict("other-branch", f"({one_line(next(iter(branches.values())), 60)})")
        recorded = one_line(tie["branch"] or "", 60)
        if not present:
            if self.tree.git.is_shallow:
                return None
            if recorded and tie["branch"] not in self.own_branches():
                return Verdict("other-branch", f"({recorded}, not in this clone)")
        if recorded:
            return Verdict("gone", f"(its commit is on no branch here; it was on {recorded})")
        return Verdict("gone", "(its commit is on no branch here)")

    # Notes

    def _of_note(self, tie: Json) -> Verdict | _Doubt:
        if not self._any_exists(tie["paths"]):
            nothing = _Loss(Subject(tie["paths"][0], []), None, [], [])
            return _Doubt(tie, "gone", "(its files no longer exist)", nothing, tie["written_at"])
        placed: list[_Loss] = []
        whole = []
        for path in tie["paths"][:_MOST_FILES]:
            has_place = any(place.startswith(f"{path}:") for place in tie["places"])
            if (self.tree.root / path).is_dir() or (
                not has_place and self._is_older(path, tie["written_at"])
            ):
                continue
            if about := subjects.of_note(tie, path, partial(subjects.version_then, self.tree, tie, path)):
                placed += map(self._loss, about)
            else:
                whole.append(path)
        if placed:
            lines = sum(len(hunk.added) for loss in placed for hunk in loss.subject.hunks)
            is_kept = sum(loss.size for loss in placed) < max(_CHANGED * lines, 1)
            if is_kept and not any(loss.symbol_is_gone for loss in placed):
                return Verdict("current", place=self._place(placed[0]))
            return self._doubt(tie, placed, tie["written_at"])
        for path in whole:
            if loss := self._rewritten(tie, path):
                return _Doubt(tie, "changed", "", loss, tie["written_at"])
        return Verdict("current")

    def _is_older(self, path: str, moment: str) -> bool:
        """Whether a file has not been touched since then. Two clocks may differ a little."""
        file = self.tree.root / path
        return (
            self.tree.exists(path) and file.lstat().st_ctime < datetime.fromisoformat(moment).timestamp() - 2
        )

    def _rewritten(self, tie: Json, path: str) -> _Loss | None:
        """A note about a whole file holds until half of the file's lines are gone."""
        now = self._source(path)
        if not now or not (then := subjects.version_then(self.tree, tie, path)):
            return None
        lost = [value for value in then.indexes if value not in now.indexes]
        if 2 * len(lost) <= len(then.indexes):
            return None
        return _Loss(Subject(path, [Hunk([], [], then.fingerprints, [], [])]), now.path, lost, [])

    # Both

    def _source(self, path: str) -> Source | None:
        return next(filter(None, map(self.tree.source, self.names.of(path))), None)

    def _any_exists(self, paths: list[str]) -> bool:
        return not paths or any(self.tree.exists(name) for path in paths for name in self.names.of(path))

    def _loss(self, subject: Subject) -> _Loss:
        source = self._source(subject.path)
        if not source and self._any_exists([subject.path]):  # too large to read, or generated
            return _Loss(subject._replace(hunks=[], spot=""), None, [], [])
        return _loss_in(subject, source)

    def _doubt(self, tie: Json, losses: list[_Loss], since: str) -> _Doubt:
        worst = max(losses, key=lambda loss: (loss.symbol_is_gone, loss.size))
        if not self._any_exists([loss.subject.path for loss in losses]):
            return _Doubt(tie, "gone", "(its files no longer exist)", worst, since)
        if all(loss.symbol_is_gone for loss in losses):
            return _Doubt(tie, "gone", f"({one_line(worst.subject.spot, 60)} no longer exists)", worst, since)
        return _Doubt(tie, "changed", "", worst, since)

    def _question(self, doubt: _Doubt) -> Json:
        """A `Loss`. Lines that the file has elsewhere are common, so any commit may have removed one."""
        loss = doubt.worst
        vanished = sorted(
            set(loss.removed).difference((loss.path and self.tree.fingerprints(loss.path)) or ())
        )
        # The daemon's clock may run ahead of git's, which also counts whole seconds.
        since = datetime.fromisoformat(doubt.since).timestamp() - (0 if doubt.tie["commits"] else 2)
        return {
            "paths": self.names.of(loss.subject.path),
            "since": since,
            "removed": (vanished or loss.removed)[:_MOST_ASKED],
            "added": [] if loss.removed else loss.added[:_MOST_ASKED],
        }

    def _settle(self, doubt: _Doubt, suspects: list[Json]) -> Verdict:
        tie, loss = doubt.tie, doubt.worst
        for culprit in suspects:
            sha = culprit["sha"]
            if sha not in self.tree.ancestors or any(map(sha.startswith, tie["commits"])):
                continue
            for path in culprit["moved_to"]:
                held = next(filter(None, map(self.tree.fingerprints, self.names.of(path))), ())
                if len(set(loss.removed).difference(held)) > _CHANGED * loss.size:
                    continue
                moved = _loss_in(loss.subject, self._source(path))
                if moved.size < max(_CHANGED * loss.size, 1):
                    return Verdict("current", place=self._place(moved))
            title = one_line(culprit["title"] or self._subject_of(sha), 70)
            return Verdict(
                doubt.label, f"by {sha[:10]}: {title} {doubt.detail}".strip(), sha, self._place(loss)
            )
        # No commit here took those lines out. So they were only wrapped, never came, or went just now.
        if not tie["commits"] and self._is_on_its_branch(doubt):
            return Verdict("other-branch", f"({one_line(tie['branch'], 60)})")
        if doubt.label == "changed" and self._is_only_reformatted(doubt):
            return Verdict("current", place=self._place(loss))
        return Verdict(doubt.label, doubt.detail, place=self._place(loss))

    def _is_on_its_branch(self, doubt: _Doubt) -> bool:
        branch, subject = doubt.tie["branch"], doubt.worst.subject
        if not branch or branch == self.tree.git.branch:
            return False
        text = self.tree.stored(f"refs/heads/{branch}:{subject.path}")
        return text is not None and not _loss_in(subject, Source(subject.path, text)).size

    def _is_only_reformatted(self, doubt: _Doubt) -> bool:
        tie, (subject, path, removed, added, _) = doubt.tie, doubt.worst
        now = self.tree.source(path) if path else None
        if tie["commits"]:
            texts = (self.tree.stored(f"{sha}:{subject.path}") for sha in tie["commits"])
            then = Source(subject.path, next(filter(None, texts), b""))
        else:
            then = subjects.version_then(self.tree, tie, subject.path) or Source(subject.path, b"")
        if not now or not then.lines or not then.indexes.keys() >= set(removed):
            return False
        edit = Edit(then, now)
        taken = {then.fingerprints[index] for block in edit.blocks for index in block.old} & edit.lost.keys()
        put = {
            edit.after.fingerprints[index] for block in edit.blocks for index in block.new
        } & edit.gained.keys()
        return taken.isdisjoint(removed) and put.isdisjoint(added)

    def _place(self, loss: _Loss) -> str | None:
        source = self.tree.source(loss.path) if loss.path and loss.subject.spot else None
        if not source or not (found := subjects.spans(loss.subject, source)):
            return None
        return subjects.place(source.path, *source.numbers_of(found[0]))

    def _subject_of(self, sha: str) -> str:
        from cortex_memory.protocol.redaction import redact

        commit = (self.tree.stored(sha) or b"").decode(errors="replace")
        return redact(commit.partition("\n\n")[2].partition("\n")[0])


def _loss_in(subject: Subject, source: Source | None) -> _Loss:
    if not source:
        return _Loss(
            subject, None, [value for hunk in subject.hunks for value in hunk.added], [], bool(subject.symbol)
        )
    removed, added = [], []
    for hunk in subject.hunks:
        if not hunk.added:
            continue
        site = max(subjects.sites(hunk, source), key=lambda site: len(site.indexes), default=None)
        if not site:
            removed += hunk.added
            continue
        missing = [value for value, index in zip(hunk.added, site.found, strict=True) if index is None]
        around = site.between or site.span
        if missing and not (around and source.prose.issuperset(around)):  # a docstring is no code
            removed += missing
        if subject.spot and len(site.span) > len(site.indexes):
            among = set(site.span).difference(site.indexes, source.prose)
            added += [source.fingerprints[index] for index in sorted(among)]
    is_gone = bool(subject.symbol and removed) and not source.has_name(last_part(subject.spot).encode())
    return _Loss(subject, source.path, removed, added, is_gone)


def _stands(hunk: Hunk, fingerprints: bytes) -> bool:
    """Whether its lines are there in a row, next to one of their neighbours."""
    rows = (hunk.above[-1:] + hunk.added, hunk.added + hunk.below[:1])
    return not hunk.added or any(array("I", row).tobytes() in fingerprints for row in rows if len(row) > 1)
