"""A folder that someone works in: its repository, its project and a client for that project."""

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Self

from cortex_memory.client import repo_config
from cortex_memory.client.api import Api
from cortex_memory.client.git.checkout import current_branch, find_root, repositories_below
from cortex_memory.client.git.runner import GitError, ask
from cortex_memory.home.settings import Settings, load_settings
from cortex_memory.protocol import places
from cortex_memory.protocol.errors import Invalid


@dataclass(frozen=True)
class Workspace:
    cwd: Path
    root: Path | None  # None outside a repository
    client: Api

    @classmethod
    def open(
        cls,
        cwd: Path | str | None = None,
        *,
        project: str | None = None,
        settings: Settings | None = None,
        start: bool = True,
    ) -> Self:
        """If `start`, a local daemon that is not running is started by the first call that needs it."""
        folder = Path(os.path.realpath(os.path.expanduser(cwd or ".")))  # noqa: PTH111
        if not os.path.isdir(folder):  # noqa: PTH112
            raise Invalid(f"{folder} is not a folder. Give the folder that you are working in.")
        settings, root = settings or load_settings(), find_root(folder)
        project = project or settings.project or repo_config.load(root or folder).project
        if not project and root:
            raise Invalid(f"{root} has no project yet. Run `cortex init` there, or set CORTEX_PROJECT.")
        if not project:
            raise Invalid(no_repository(folder))
        return cls(folder, root, Api(project, settings=settings, on_down=_start_daemon if start else None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    @property
    def project(self) -> str:
        return self.client.project

    def branch(self) -> str | None:
        with suppress(GitError):  # a label is not worth failing a call for
            return current_branch(self.root) if self.root else None
        return None

    def require_root(self) -> Path:
        if not self.root:
            raise Invalid(no_repository(self.cwd))
        return self.root

    def relative(self, path: str) -> str:
        """A path as memories name it: from the top of the repository, however the caller wrote it."""
        if not self.root:
            return path
        from_here = os.path.lexists(self.cwd / path) or not os.path.lexists(self.root / path)
        full = Path(os.path.normpath((self.cwd if from_here else self.root) / path))
        for candidate in (full, Path(os.path.realpath(full.parent), full.name)):
            if candidate.is_relative_to(self.root):
                return candidate.relative_to(self.root).as_posix()
        return path

    def file_of(self, place: str) -> str:
        """Of `FILE:FIRST-LAST` or `FILE:SYMBOL`. A file whose own name looks like those stays whole."""
        is_a_file = any(os.path.lexists(folder / place) for folder in (self.cwd, self.root) if folder)
        return place if is_a_file else places.split(place)[0]

    def locate(self, paths: Iterable[str], notices: list[str]) -> list[str]:
        """As `relative`, and `core.py` is understood as `src/app/core.py` if only that file ends so."""
        located = []
        for place in paths:
            file = self.file_of(place)
            path = self.relative(file)
            if self.root and not os.path.lexists(self.root / path):
                path = _meant(self.root, path, notices)
            located.append(path if file == place else f"{path}:{places.split(place)[1]}")
        return list(dict.fromkeys(located))


def _meant(root: Path, path: str, notices: list[str]) -> str:
    ending = "/" + path.replace("\\", "/").strip("/").lower()
    matches = set()
    files = (ask(root, "ls-files", "-z") or "").split("\0")
    for file in files:
        whole, found, _ = f"/{file.lower()}/".rpartition(f"{ending}/")
        if found:  # the file itself, or a folder above it
            matches.add(file[: len(whole) + len(ending) - 1])
    if len(matches) == 1:
        [match] = matches
        notices.append(f"{path} was taken to mean {match}.")
        return match
    if not matches:  # it may be mistyped, or not written yet
        names = {posixpath.basename(file) for file in files}
        alike = get_close_matches(posixpath.basename(path), names, n=1, cutoff=0.85)
        matches = {file for file in files if posixpath.basename(file) in alike} - {path}
    if matches:
        notices.append(f"There is no {path} here. Did you mean {' or '.join(sorted(matches)[:5])}?")
    return path


def no_repository(folder: Path) -> str:
    candidates = ", ".join(child.name for child in repositories_below(folder)[:10])
    fix = (
        f"Work in, or give as cwd, one of: {candidates}." if candidates else "Work in one, or give it as cwd."
    )
    return f"{folder} is not in a git repository. {fix}"


def _start_daemon(settings: Settings) -> None:
    from cortex_memory.client.launcher import ensure_daemon  # slow to load, and seldom needed

    ensure_daemon(settings)


def daemon_client(settings: Settings | None = None) -> Api:
    """Works in any folder. Given settings name a daemon that should be running: none is started."""
    return Workspace.open(project="_daemon", settings=settings, start=settings is None).client
