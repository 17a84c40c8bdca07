"""What the last turn did to files, so that it can be taken back."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from cortex_memory.client.git.checkout import find_commit, git_path
from cortex_memory.client.git.runner import GitRefused, run, stream
from cortex_memory.home.folders import write_private

_MAX_BYTES = 2 << 20
_UNKNOWN = False  # too large, or not a plain file: never touched by an undo

# A file's bytes as Latin-1 text, so that they fit in JSON; None if there is no file.
Content = str | bool | None


class Journal:
    """Kept in the git directory, so that it outlives the process and stays with the files that it copies."""

    def __init__(self, root: Path, session: str) -> None:
        self.root = root
        self._file = git_path(root, "cortex") / "undo" / f"{session}.json"
        self._is_stale = False

    def begin_turn(self) -> None:
        """The record of the turn before stays until this one changes something."""
        self._is_stale = True

    @contextmanager
    def watching(self, path: str | None = None) -> Iterator[list[str]]:
        """Record what the block does to `path` or, with none, to any file that git does not ignore."""
        head = None if path else find_commit(self.root)
        before = {name: self._content(name) for name in ([path] if path else self._differing(head))}
        # A file that was ignored, or inside another repository, and comes into view is no new file to delete.
        unseen = set() if path else {name.rstrip("/") for name in (*self._ignored(), *before)}
        unseen -= {name for name, content in before.items() if content is not _UNKNOWN}
        changed: list[str] = []
        try:
            yield changed
        finally:
            for name in () if path else self._differing(head):
                if name not in before and unseen.isdisjoint(map(str, (name, *PurePosixPath(name).parents))):
                    before[name] = self._committed(head, name)
            edits = [(name, old, new) for name, old in before.items() if (new := self._content(name)) != old]
            changed += [name for name, _, _ in edits]
            if edits:
                write_private(self._file, json.dumps(([] if self._is_stale else self._edits()) + edits))
                self._is_stale = False

    def undo(self) -> str:
        """A file that anyone has edited since is left as it is.

        What the user saved while a command ran cannot be told from the command's work, so every file is
        copied aside before it is replaced.
        """
        restored, kept = set[str](), set[str]()
        aside = self._file.parent.with_name("undone") / str(time.time_ns())
        for name, old, new in reversed(self._edits()):
            is_as_left = name not in kept and _UNKNOWN not in (old, new) and self._content(name) == new
            (restored if is_as_left and self._restore(name, old, aside / name) else kept).add(name)
        self._file.unlink(missing_ok=True)
        reports = (("Restored", restored - kept), ("Left, as edited since or too large to copy", kept))
        said = [f"{label}: {', '.join(sorted(names))}." for label, names in reports if names]
        if aside.exists():
            said.append(f"What was replaced is kept in {aside}")
        return " ".join(said) or "There is nothing to undo."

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

    def _edits(self) -> list[tuple[str, Content, Content]]:
        return json.loads(self._file.read_bytes()) if self._file.exists() else []

    def _differing(self, head: str | None) -> Iterable[str]:
        """The files that are not as `head` has them."""
        others = run(self.root, "ls-files", "-z", "--others", "--exclude-standard")
        listing = ("diff", "-z", "--name-only", "--no-renames", head, "--") if head else ("ls-files", "-z")
        return filter(None, f"{others}\0{run(self.root, *listing)}".split("\0"))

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

    def _ignored(self) -> Iterable[str]:
        listing = run(
            self.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        return filter(None, listing.split("\0"))
