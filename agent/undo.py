"""What each turn did to files, so that it can be taken back."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cortex_memory.agent.diffs import unified
from cortex_memory.client.git.checkout import find_commit, git_path
from cortex_memory.client.git.runner import GitRefused, run, stream
from cortex_memory.home.folders import write_private
from cortex_memory.protocol.render.text import counted

KEPT_TURNS = 20
_MAX_BYTES = 2 << 20
_UNKNOWN = False  # too large, or not a plain file: never touched by an undo

# A file's bytes as Latin-1 text, so that they fit in JSON; None if there is no file.
Content = str | bool | None


class Change(NamedTuple):
    name: str
    old: Content
    new: Content

    def diff(self) -> str:
        texts = []
        for content in (self.old, self.new):
            if isinstance(content, bool) or "\0" in (content or ""):
                return f"--- a/{self.name}\n+++ b/{self.name}\n@@ not text, or too large to show"
            texts.append((content or "").encode("latin-1").decode(errors="replace"))
        old, new = texts
        return unified(self.name, old, new)


class Journal:
    """Kept in the git directory, so that it outlives the process and stays with the files that it copies."""

    def __init__(self, root: Path, session: str) -> None:
        self.root = root
        self.changes: list[Change] = []  # of the turn that is under way
        self._folder = git_path(root, "cortex") / "undo" / session
        self.begin_turn()

    def begin_turn(self) -> None:
        """A turn gets its record once it changes something."""
        records = self._records()
        numbers = [int(record.stem) for record in records if record.parent == self._folder]
        self._record = self._folder / f"{max(numbers, default=0) + 1:06}.json"
        self.changes = []

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """Record what the block does to one file."""
        before = {name: self._content(name)}
        try:
            yield
        finally:
            self._keep(before)

    @contextmanager
    def watching_all(self) -> Iterator[None]:
        """Record what the block does to any file that git does not ignore."""
        head = find_commit(self.root)
        before = {name: self._content(name) for name in self._differing(head)}
        # A file that was ignored, or inside another repository, and comes into view is no new file to delete.
        out_of_view = self._listed("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        out_of_view += [name for name, content in before.items() if content is _UNKNOWN]
        unseen = {PurePosixPath(name) for name in out_of_view}
        try:
            yield
        finally:
            for name in self._differing(head):
                path = PurePosixPath(name)
                if name not in before and unseen.isdisjoint([path, *path.parents]):
                    before[name] = self._committed(head, name)
            self._keep(before)

    def _keep(self, before: dict[str, Content]) -> None:
        changes = [Change(name, old, self._content(name)) for name, old in before.items()]
        changes = [change for change in changes if change.new != change.old]
        if not changes:
            return
        self.changes += changes
        write_private(self._record, json.dumps(self.changes))
        for record in self._records()[:-KEPT_TURNS]:
            record.unlink()

    def undo(self, turns: int = 1) -> str | None:
        """Take back the last turns that changed files, and say what happened. None if there are none.

        A file that anyone has edited since is left as it is. What the user saved while a command ran cannot
        be told from the command's work, so every file is copied aside before it is replaced.
        """
        records = self._records()[-turns:]
        if not records:
            return None
        restored, left = set[str](), set[str]()
        aside = self._folder.parent.with_name("undone") / str(time.time_ns())
        for record in reversed(records):
            for name, old, new in reversed(json.loads(record.read_bytes())):
                is_as_left = name not in left and _UNKNOWN not in (old, new) and self._content(name) == new
                if is_as_left and self._restore(name, old, aside / name):
                    restored.add(name)
                else:
                    left.add(name)
            record.unlink()

        said = []
        if len(records) < turns:
            said.append(f"Only {counted(len(records), 'turn')} could be undone.")
        if restored - left:
            said.append(f"Restored: {', '.join(sorted(restored - left))}.")
        if left:
            said.append(f"Left, as edited since or too large to copy: {', '.join(sorted(left))}.")
        if aside.exists():
            said.append(f"What was replaced is kept in {aside}")
        return " ".join(said)

    def _records(self) -> list[Path]:
        """One for each turn, the oldest first."""
        records = sorted(self._folder.glob("[0-9]*.json"))
        # Release 0.1.0 kept only the last turn, in a file beside the folder.
        released = self._folder.with_name(f"{self._folder.name}.json")
        if released.exists():
            records.insert(0, released)
        return records

    def _restore(self, name: str, old: Content, copy: Path) -> bool:
        file = self.root / name
        try:
            if file.exists() and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
            if isinstance(old, str):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(old.encode("latin-1"))
            else:
                file.unlink()
        except OSError:  # such as a file that now stands where its folder did
            return False
        return True

    def _differing(self, head: str | None) -> list[str]:
        """The files that are not as `head` has them."""
        untracked = self._listed("ls-files", "--others", "--exclude-standard")
        if not head:
            return untracked + self._listed("ls-files")
        return untracked + self._listed("diff", "--name-only", "--no-renames", head, "--")

    def _listed(self, command: str, *options: str) -> list[str]:
        return run(self.root, command, "-z", *options).split("\0")[:-1]

    def _content(self, name: str) -> Content:
        file = self.root / name
        if os.path.realpath(file) != str(file):
            return _UNKNOWN
        if not os.path.lexists(file):
            return None
        if not file.is_file() or file.stat().st_size > _MAX_BYTES:
            return _UNKNOWN
        return file.read_bytes().decode("latin-1")

    def _committed(self, head: str | None, name: str) -> Content:
        try:
            return b"".join(stream(self.root, "cat-file", "--filters", f"{head}:{name}")).decode("latin-1")
        except GitRefused:
            return None
