"""A work tree as the guard and labels read it. Git is started only when a question needs it."""

import os
import re
from array import array
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from cortex_memory.client.git.head import Ancestors, GitFiles, stamp
from cortex_memory.client.guard.fingerprints import Source

MOST_BYTES = 1 << 20
_LONG_LINE = 400  # on average, in bytes: minified code, or data
_GENERATED = re.compile(rb"@generated|DO NOT EDIT|[Aa]uto-?generated|[Aa]utomatically generated")


class Tree:
    def __init__(self, root: Path, home: Path) -> None:
        self.root, self.home, self.git = root, home, GitFiles(root)
        self._processes = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._processes.close()

    @cached_property
    def head(self) -> str | None:
        return self.git.head()

    @cached_property
    def ancestors(self) -> Ancestors | tuple[()]:
        return Ancestors(self.git, self.home, self.head) if self.head else ()

    def has(self, sha: str) -> bool:
        """Whether a commit is behind HEAD. In a shallow clone, so is one that it lacks."""
        return sha in self.ancestors or (self.git.is_shallow and not self.stored(sha))

    @cached_property
    def stored(self) -> Callable[[str], bytes | None]:
        """From a name such as `HEAD:README.md` to what git holds under it."""
        from cortex_memory.client.git.runner import object_reader

        return self._processes.enter_context(object_reader(self.root))

    def ask(self, *arguments: str) -> str:
        """Git's answer, or nothing if it refuses."""
        from cortex_memory.client.git.runner import ask

        return ask(self.root, *arguments) or ""

    def exists(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self.root, path))  # noqa: PTH118

    def on_disk(self, path: str) -> bytes | None:
        """None if there is no such file in the work tree. No more is read than shows that it is too large."""
        return _read(self.root, path)

    def source(self, path: str) -> Source | None:
        """The file as it is on disk, unless it is missing or no text."""
        return _source(self.root, path, stamp(self.root / path))

    def fingerprints(self, path: str) -> "array[int] | None":
        """Those of `source`. They take little room, so a shim keeps them for most of its files."""
        file = os.path.join(self.root, path)  # noqa: PTH118 - pathlib would be most of the cost
        return _fingerprints(self.root, path, stamp(file))

    def uncommitted(self) -> list[str]:
        """The files that differ from HEAD, whether git tracks them yet or not."""
        from cortex_memory.client.git.runner import run

        options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules"]
        return [row[3:] for row in run(self.root, "status", *options).split("\0")[:-1]]


def why_unreadable(text: bytes) -> str | None:
    if b"\0" in text or len(text) > MOST_BYTES:
        return "binary, or over 1 MB"
    if _GENERATED.search(text, 0, 500) or len(text) > _LONG_LINE * (text.count(b"\n") + 10):
        return "generated"
    return None


def _read(root: Path, path: str) -> bytes | None:
    """A memory may name any path, so nothing outside the work tree is read, by `..` or through a link."""
    try:
        file = Path(os.path.realpath(root / path))
        if (
            (root / path).is_symlink()
            or not file.is_relative_to(os.path.realpath(root))
            or not file.is_file()
        ):
            return None
        with file.open("rb") as opened:
            return opened.read(MOST_BYTES + 1)
    except (OSError, ValueError):
        return None


@lru_cache(32)
def _source(root: Path, path: str, _stamp: str) -> Source | None:
    text = _read(root, path)
    return None if text is None or why_unreadable(text) else Source(path, text)


@lru_cache(4096)
def _fingerprints(root: Path, path: str, known_stamp: str) -> "array[int] | None":
    source = _source(root, path, known_stamp)
    return array("I", source.fingerprints) if source else None
