"""What the last turn did to files, so that it can be taken back."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cortex_memory.client.git.checkout import find_commit, git_path
from cortex_memory.client.git.runner import GitRefused, run, stream
from cortex_memory.protocol.folders import write_private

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
        ignored = () if path else self._ignored()  # one that comes into view is no new file to delete
        changed: list[str] = []
        try:
            yield changed
        finally:
            for name in () if path else self._differing(head):
                if name not in before and not name.startswith(ignored):
                    before[name] = self._committed(head, name)
            edits = [(name, old, new) for name, old in before.items() if (new := self._content(name)) != old]
            changed += [name for name, _, _ in edits]
            if edits:
                write_private(self._file, json.dumps(([] if self._is_stale else self._edits()) + edits))
                self._is_stale = False

    def undo(self) -> str:
        """A file that anyone has edited since is left as it is."""
        restored, kept = set(), set()
        for name, old, new in reversed(self._edits()):
            if name in kept or _UNKNOWN in (old, new) or self._content(name) != new:
                kept.add(name)
                continue
            file = self.root / name
            if isinstance(old, str):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(old.encode("latin-1"))
            else:
                file.unlink()
            restored.add(name)
        self._file.unlink(missing_ok=True)
        reports = (("Restored", restored - kept), ("Left, as edited since or too large to copy", kept))
        said = [f"{label}: {', '.join(sorted(names))}." for label, names in reports if names]
        return " ".join(said) or "There is nothing to undo."

    def _edits(self) -> list[tuple[str, Content, Content]]:
        return json.loads(self._file.read_bytes()) if self._file.exists() else []

    def _differing(self, head: str | None) -> Iterable[str]:
        """The files that are not as `head` has them."""
        others = run(self.root, "ls-files", "-z", "--others", "--exclude-standard")
        listing = ("diff", "-z", "--name-only", "--no-renames", head, "--") if head else ("ls-files", "-z")
        return filter(None, f"{others}\0{run(self.root, *listing)}".split("\0"))

    def _content(self, name: str) -> Content:
        file = self.root / name
        if not os.path.lexists(file):
            return None
        if file.resolve() != file or not file.is_file() or file.stat().st_size > _MAX_BYTES:
            return _UNKNOWN
        return file.read_bytes().decode("latin-1")

    def _committed(self, head: str | None, name: str) -> Content:
        try:
            return b"".join(stream(self.root, "cat-file", "--filters", f"{head}:{name}")).decode("latin-1")
        except GitRefused:
            return None

    def _ignored(self) -> tuple[str, ...]:
        listing = run(
            self.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        return tuple(filter(None, listing.split("\0")))
