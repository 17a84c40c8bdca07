"""Which version of a document the project's memory should hold, as far as one checkout may say.

Memory follows the main line. A file that has not reached it belongs to the branch that brought it in.
"""

import hashlib
import os
import socket
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from cortex_memory.client.git import checkout
from cortex_memory.client.git.main_line import find_main_line
from cortex_memory.client.git.runner import ask, records, run, stream
from cortex_memory.protocol.documents import Source, StoredFile
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.render.rules import without_block

MAX_FILE_BYTES = 1 << 20
DETACHED = "a detached HEAD"


@dataclass(frozen=True)
class Version:
    blob: str | None  # None if the file has been removed
    branch: str | None = None  # None for the main line
    edited_blob: str | None = None  # what the main branch's own checkout has made of it since


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.head = checkout.find_commit(root)
        self.branch = checkout.current_branch(root) or DETACHED
        self.main = find_main_line(root)
        self.clone = hashlib.sha256(
            f"{socket.gethostname()} {checkout.common_dir(root)}".encode()
        ).hexdigest()
        self.on_main = self._blobs_at(self.main.tip) if self.main else {}
        self.listed = set(self._paths("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        self.here: dict[str, str] = {}  # the blobs of the work tree's files that were looked at
        self._times: dict[str, datetime] = {}
        self._ancestry: dict[tuple[str, str], bool] = {}

    def look_at(self, paths: Collection[str]) -> None:
        self.here = blobs_on_disk(self.root, [path for path in paths if path in self.listed])

    @property
    def is_on_main_branch(self) -> bool:
        return self.main is not None and self.branch == self.main.branch

    def version(self, path: str, stored: StoredFile | None) -> Version | None:
        """None if this checkout has nothing to say: it is behind, or the file is another branch's."""
        source = stored.source if stored else None
        if source and source.on_main and self.is_behind(source):
            return None
        if path in self.on_main:
            return self._of_main_line(path, source)
        if not stored:
            return self._of_new_file(path)
        if self._was_on_main(path, source):
            return Version(None)
        if not source:
            return self._of_new_file(path)
        if source.on_main or source.clone != self.clone:
            return None
        return self._of_branch(path, source, stored.branch)

    def _of_main_line(self, path: str, source: Source | None) -> Version | None:
        assert self.main
        blob = self.on_main[path]
        is_ahead = self.is_on_main_branch and self._is_ancestor(self.main.tip, self.head)
        if is_ahead and self.here.get(path, blob) != blob:
            return Version(blob, edited_blob=self.here[path])
        if source and source.edited_blob and source.blob == blob:
            is_editor = is_ahead and source.clone == self.clone
            if not is_editor:
                return None
        return Version(blob)

    def _of_new_file(self, path: str) -> Version | None:
        if path not in self.here or path in self._at_fork:  # there, the main line has removed it since
            return None
        if self.main and path in self._unpushed and not self.is_on_main_branch:
            return Version(self._unpushed[path], self.main.branch)
        return Version(self.here[path], self.branch)

    def _of_branch(self, path: str, source: Source, owner: str | None) -> Version | None:
        if owner == self.branch and owner != DETACHED:
            is_behind = self._is_before(self.head, source)
            return None if is_behind else Version(self.here.get(path), self.branch)
        # The branch may have been merged into the main branch here, renamed or deleted.
        if self.is_on_main_branch or not checkout.find_commit(self.root, f"refs/heads/{owner}"):
            return self._of_new_file(path)
        return None

    def _was_on_main(self, path: str, source: Source | None) -> bool:
        """Only then does its absence mean anything: several repositories may share one project."""
        if not self.main:
            return False
        if source and not source.on_main:
            is_merged = self._is_ancestor(source.commit, self.main.tip)
            return is_merged and ask(self.root, "cat-file", "-e", f"{source.commit}:{path}") is not None
        if source and source.commit and checkout.find_commit(self.root, source.commit):
            return True
        return bool(ask(self.root, "rev-list", "-1", "--full-history", self.main.tip, "--", path, timeout=60))

    def is_behind(self, source: Source) -> bool:
        """Whether the file was read from a later state of the main line than this clone has."""
        return not self.main or self._is_before(self.main.tip, source)

    def _is_before(self, commit: str | None, source: Source) -> bool:
        if not source.commit or not source.committed_at or self._is_ancestor(source.commit, commit):
            return False
        if not commit or self._is_ancestor(commit, source.commit):
            return True
        # History was rewritten, or this clone lacks part of it. Only the times are left to go by.
        if self._time(commit) == source.committed_at:
            return not checkout.find_commit(self.root, source.commit)
        return self._time(commit) < source.committed_at

    def source(self, version: Version, with_manual: bool) -> Source:
        commit = self.main.tip if self.main and not version.branch else self.head
        return Source(
            blob=version.blob,
            edited_blob=version.edited_blob,
            commit=commit,
            committed_at=self._time(commit) if commit else None,
            on_main=not version.branch,
            clone=self.clone,
            with_manual=with_manual,
        )

    def text(self, path: str, blob: str) -> str:
        if self.here.get(path) == blob:
            return text_on_disk(self.root / path)
        data = b""
        for piece in stream(self.root, "cat-file", "blob", blob):
            data += piece
            if len(data) > MAX_FILE_BYTES:
                break
        return _decoded(data)

    def first_committed(self, paths: Collection[str]) -> dict[str, datetime]:
        """When each of the files that has been committed was added."""
        tips = [tip for tip in (self.head, self.main and self.main.tip) if tip]
        if not paths or not tips:
            return {}
        options = ("--diff-filter=A", "--no-renames", "--name-only", "--format=%x01%at", "-z", "--stdin")
        added = {}
        for entry in records(
            stream(self.root, "log", *options, lines=[*tips, "--", *paths], timeout=60), b"\1"
        ):
            time, *names = entry.split("\0")
            for name in filter(None, names):
                added[name.lstrip("\n")] = datetime.fromtimestamp(int(time), UTC)
        return added

    @cached_property
    def _at_fork(self) -> dict[str, str]:
        """The files where this branch left the main line."""
        fork = self.main and self.head and ask(self.root, "merge-base", self.main.tip, self.head)
        return self._blobs_at(fork) if fork else {}

    @cached_property
    def _unpushed(self) -> dict[str, str]:
        """The files of the local main branch, which may be ahead of the remote's."""
        tip = self.main and checkout.find_commit(self.root, f"refs/heads/{self.main.branch}")
        return self._blobs_at(tip) if tip else {}

    def _blobs_at(self, commit: str) -> dict[str, str]:
        blobs = {}
        for entry in self._paths("ls-tree", "-r", "-z", commit):
            about, _, path = entry.partition("\t")
            mode, _, blob = about.split()
            if mode.startswith("100"):  # neither a link nor a submodule
                blobs[path] = blob
        return blobs

    def _paths(self, *command: str) -> list[str]:
        return list(records(stream(self.root, *command), b"\0"))

    def _is_ancestor(self, earlier: str | None, later: str | None) -> bool:
        if not earlier or not later:
            return False
        if (earlier, later) not in self._ancestry:
            answer = earlier == later or ask(self.root, "merge-base", "--is-ancestor", earlier, later) == ""
            self._ancestry[earlier, later] = answer
        return self._ancestry[earlier, later]

    def _time(self, commit: str) -> datetime:
        if commit not in self._times:
            seconds = run(self.root, "show", "--no-patch", "--format=%ct", commit, "--")
            self._times[commit] = datetime.fromtimestamp(int(seconds), UTC)
        return self._times[commit]


def blobs_on_disk(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Of those that are plain files. A link repeats another document, or leads out of the repository."""
    files = []
    for path in paths:
        file = root / path
        is_nameable = "\n" not in path and not path.startswith('"')
        if is_nameable and file.is_file() and not file.is_symlink() and os.access(file, os.R_OK):
            files.append(path)
    blobs = run(root, "hash-object", "--stdin-paths", lines=files).split() if files else []
    return dict(zip(files, blobs, strict=True))


def text_on_disk(file: Path) -> str:
    with file.open("rb") as opened:
        return _decoded(opened.read(MAX_FILE_BYTES + 1))


def _decoded(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(
            "it is over the limit of 1 MB. Split it, or leave it out with `docs` in .cortex.yml."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8. Save it as UTF-8.") from None
    return clean(without_block(text.replace("\r\n", "\n").replace("\r", "\n")))
