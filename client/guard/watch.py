"""Which changes in a work tree are the agent's, and what the guard makes of those.

A conversation's hooks share one small file in CORTEX_HOME. It holds no text of any file.
"""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self
from zlib import crc32

from cortex_memory.client.git.head import replace_file, stamp, text_of
from cortex_memory.client.guard.tree import Tree
from cortex_memory.protocol.errors import CortexError

if TYPE_CHECKING:
    from cortex_memory.client.guard.edits import Edit
    from cortex_memory.client.guard.judge import Found

Json = dict[str, Any]
Before = Callable[[bytes], bytes | None]

FRESH_SECONDS = 600  # a commit older than this is not the one that a command has just made
_MOST_UNCOMMITTED = 2000  # files. With more, only those that a command names are taken for the agent's
_MOST_FILES = 40  # that one hook reads, so that it keeps its deadline
_MOST_FINDINGS = 50
_KEPT_SECONDS = 7 * 86400  # the file of a conversation that never said that it ended
_BRINGS_EARLIER_WORK = re.compile(r"\bgit\b[^;&|\n]*\b(?:stash (?:pop|apply)|merge\b[^;&|\n]* --squash)\b")


class Site(Protocol):
    """Where a hook, or the local agent, works."""

    root: Path
    home: Path
    server: str
    project: str
    in_git: bool


class Watch:
    def __init__(self, site: Site, session: str) -> None:
        self.site, self.tree = site, Tree(site.root, site.home)
        self._file = site.home / "hooks" / "work" / f"{session}-{crc32(bytes(site.root)):08x}.json"
        # `seen` is each uncommitted file's stamp at the last look.
        # `edited` has the agent's files, each with the findings in it that are the agent's.
        # `theirs` is, by file, what others had changed: fingerprints, or None if that is not known.
        # `facts` has HEAD at the last look, and each commit that the conversation made.
        self._state: Json = self._load()
        self._news: list[tuple[str, str, Any]] = []
        self._edits: list[Edit] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tree.__exit__()
        self._save()

    def _save(self) -> None:
        """Hooks run in parallel, so only what this one has learnt is written, over the newest state."""
        news, self._news = self._news, []
        if news:
            state = self._load()
            for part, key, value in news:
                state[part][key] = value
            replace_file(self._file, json.dumps(state))

    def _load(self) -> Json:
        with suppress(ValueError):
            return dict(json.loads(text_of(self._file)))
        return {"seen": {}, "edited": {}, "theirs": {}, "facts": {}}

    def _set(self, part: str, key: str, value: Any) -> None:
        if key not in self._state[part] or self._state[part][key] != value:
            self._state[part][key] = value
            self._news.append((part, key, value))

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)
        for other in self._file.parent.glob("*.json"):
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    other.unlink()

    @property
    def has_surveyed(self) -> bool:
        return bool(self._state["facts"].get("surveyed"))

    @property
    def edited(self) -> list[str]:
        """The agent's files, the latest first."""
        return list(self._state["edited"])[::-1]

    # Whose change is it?

    def survey(self) -> None:
        """Before a turn: whatever has changed since the last look, someone else changed."""
        if not self.site.in_git:
            return
        try:
            # If the hook's deadline cuts this short, the last turn's survey must not pass for this one's.
            self._set("facts", "surveyed", False)
            self._save()
            uncommitted = self.tree.uncommitted()
            self._set("facts", "surveyed", len(uncommitted) <= _MOST_UNCOMMITTED)
            self._set("facts", "head", self.tree.head)
            for path in self._state["theirs"].keys() - set(uncommitted):
                self._set("theirs", path, [])
            self._disown(self._touched(uncommitted[:_MOST_UNCOMMITTED]))
        except CortexError as error:  # git's trouble must not cost the conversation its memory
            print(f"cortex hook: {error!a}", file=sys.stderr)

    def _touched(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if self._state["seen"].get(path) != stamp(self.site.root / path)]

    def _disown(self, paths: Sequence[str]) -> None:
        if not paths:
            return
        from cortex_memory.client.guard.changes import read_change

        for path in paths:
            self._set("seen", path, stamp(self.site.root / path))
            self._set("theirs", path, None)
        self._save()  # reading them may outlast the deadline
        for edit in read_change(self.tree, paths, self.tree.head, most=_MOST_FILES).edits:
            self._set("theirs", edit.path, sorted(edit.traces))

    def _discount_rewound(self, paths: Sequence[str], base: str | None) -> None:
        """After `git reset` or `git commit --amend`, what had been committed since `base` is nothing new."""
        former = self._state["facts"].get("head")
        if not (paths and base and former) or former == base:
            return
        if self.tree.ask("merge-base", base, former) != base:
            return
        from cortex_memory.client.guard.changes import read_change

        for edit in read_change(self.tree, paths, base, former, most=_MOST_FILES).edits:
            theirs = self._state["theirs"].get(edit.path, [])
            if theirs is not None:
                self._set("theirs", edit.path, sorted(edit.traces.union(theirs)))

    def discount(self, path: str, before: Before) -> None:
        """What a file held before the agent first edited it is not the agent's doing."""
        if not self.site.in_git or path in self._state["edited"]:
            return
        from cortex_memory.client.guard.edits import Edit
        from cortex_memory.client.guard.fingerprints import Source

        if (text := before(self.tree.on_disk(path) or b"")) is None:
            return
        committed = self.tree.stored(f"HEAD:{path}") or b""
        if text.replace(b"\r\n", b"\n") != committed.replace(b"\r\n", b"\n"):
            self._set("theirs", path, sorted(Edit(Source(path, committed), Source(path, text)).traces))

    def changed(self, command: str) -> tuple[list[str], set[str]]:
        """The files that have changed since the last look, and all that are uncommitted now."""
        if not self.site.in_git or not (command or self.has_surveyed):
            return [], set()
        uncommitted = self.tree.uncommitted()
        paths = self._touched(dict.fromkeys([*uncommitted, *self._state["seen"]]))
        listed = set(uncommitted)
        self._discount_rewound([path for path in paths if path in listed], self.tree.head)
        self._set("facts", "head", self.tree.head)
        if self.tree.git.is_merging:  # git has written these
            self._disown(paths)
            return [], set()
        if _BRINGS_EARLIER_WORK.search(command):
            self._disown([path for path in paths if path not in self._state["edited"]])
            paths = [path for path in paths if path in self._state["edited"]]
        if not self.has_surveyed:
            words = set(re.findall(r"[^\s/'\"`=<>|;&(),]+", command))
            paths = [path for path in paths if path.rpartition("/")[2] in words]
        return paths, listed

    def new_commit(self) -> str | None:
        """HEAD, if a command has just made it."""
        head = self.tree.head if self.site.in_git else None
        if not head or head == self._state["facts"].get("head"):
            return None
        made = re.search(rb"(?m)^committer .*> (\d+) ", self.tree.stored(head) or b"")
        return head if made and time.time() - int(made[1]) < FRESH_SECONDS else None

    # Judging

    def judge(self, paths: Sequence[str], evidence: Callable[[Json], Json]) -> Json:
        """The fields of a `HookIn` for the agent's uncommitted changes to these files."""
        paths = list(dict.fromkeys(paths))
        for path in paths:
            self._set("seen", path, stamp(self.site.root / path))
            self._set("edited", path, self._state["edited"].get(path, []))
        if not self.site.in_git:
            return {}
        self._save()  # if judging outlasts the deadline, later commands must not try the same again
        found, checked, unchecked = self._judge(paths, self.tree.head, None, evidence)
        # Lines that seem lost may have gone to a file that the agent wrote earlier.
        if found and (others := [path for path in self.edited[:_MOST_FILES] if path not in paths]):
            found, _, _ = self._judge([*paths, *others], self.tree.head, None, evidence)
        found = [each for each in found if each.path in paths]
        return self._verdict(found, checked, unchecked, self.tree.head)

    def judge_commit(self, evidence: Callable[[Json], Json]) -> Json:
        header = (self.tree.stored("HEAD") or b"").partition(b"\n\n")[0].decode(errors="replace")
        parents = re.findall(r"(?m)^parent (\w+)$", header)
        if len(parents) > 1:  # a merge brings other people's changes
            return {}
        parent = parents[0] if parents else None
        self._set("facts", f"made {self.tree.head}", True)
        listed = self.tree.ask("diff-tree", "-r", "-z", "--name-only", "--root", "--no-commit-id", "HEAD")
        paths = listed.split("\0")[:-1]
        self._discount_rewound(paths, parent)
        return self._verdict(*self._judge(paths, parent, "HEAD", evidence), parent)

    def _judge(
        self, paths: Sequence[str], base: str | None, end: str | None, evidence: Callable[[Json], Json]
    ) -> tuple[list["Found"], list[str], int]:
        """What is found, the files that were checked, and how many more there were than a hook reads."""
        from cortex_memory.client.guard import judge
        from cortex_memory.client.guard.changes import read_change

        change = read_change(self.tree, paths, base, end, most=_MOST_FILES)
        self._edits = change.edits
        checked = [path for path in paths if path not in change.skipped]
        if not self._edits:
            return [], checked, change.past_limit
        known = evidence(judge.question(self._edits, base))
        if base and not end and not known["knows_head"]:
            self.catch_up()
        known["guarded"] = [commit for commit in known["guarded"] if not self._is_own_step(commit)]
        return judge.judge(self.tree, self._edits, known, self.tree.has), checked, change.past_limit

    def _is_own_step(self, commit: Json) -> bool:
        """An agent may go back on its own commit, unless it called that a fix or gave a reason."""
        return commit["role"] == "small" and f"made {commit['sha']}" in self._state["facts"]

    def _verdict(self, found: list["Found"], checked: list[str], unchecked: int, base: str | None) -> Json:
        from cortex_memory.client.guard.judge import at_most

        own = []
        keys = {f"{each.kind} {each.memory}" for each in found}
        for path in checked:
            if blamed := self._state["edited"].get(path):
                self._set("edited", path, sorted(keys.intersection(blamed)))
        for each in found:
            theirs = self._state["theirs"].get(each.path, [])
            # Once it is the agent's, a finding stays so, though someone else saves the file.
            key, blamed = f"{each.kind} {each.memory}", self._state["edited"].get(each.path, [])
            is_still_own = key in blamed and each.kind != "breaks-rule"  # which is one for each line
            if is_still_own or (theirs is not None and each.evidence.difference(theirs)):
                self._set("edited", each.path, sorted({*blamed, key}))
                own.append(each)
        findings = [each.spotted() for each in at_most(_MOST_FINDINGS, own)]
        return {"findings": findings, "checked": checked[:1000], "unchecked": unchecked, "head": base}

    def changed_lines(self) -> dict[str, list[tuple[int, int]]]:
        """Of the files last judged. Line 0 stands for none, since an empty list means all."""
        return {
            edit.path: [
                (0, 0),
                *(edit.written.numbers_of(block.new) for block in edit.blocks),
            ]
            for edit in self._edits
        }

    def catch_up(self) -> None:
        """Have the commits that the guard lacks read in the background, once for each HEAD."""
        if self._state["facts"].get("caught_up") != self.tree.head:
            from cortex_memory.client.guard.background import start_fingerprinting

            self._set("facts", "caught_up", self.tree.head)
            start_fingerprinting(self.site.root, self.site.home, self.site.server, self.site.project)
