"""Commits and the files that they touch, streamed from `git log`."""

import re
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from cortex_memory.client.git.checkout import is_partial
from cortex_memory.client.git.head import GitFiles
from cortex_memory.client.git.runner import records, run, stream

MAX_FILES = 500
REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_FORMAT = "--format=%x01%H%x00%P%x00%aN%x00%ae%x00%aI%x00%B"


@dataclass
class Commit:
    sha: str
    parents: list[str]
    author: str
    email: str
    at: str
    message: str
    shallow: bool = False  # its parents were not fetched, so what it changed is unknown
    files: list[str] = field(default_factory=list)  # at most MAX_FILES; a rename gives both names
    file_count: int = 0
    renames: dict[str, str] = field(default_factory=dict)  # old name to new

    @property
    def when(self) -> datetime:
        """When it was written; 1970 if its date makes no sense."""
        with suppress(ValueError):
            if (moment := datetime.fromisoformat(self.at)).year < 3000:
                return moment
        return datetime.fromtimestamp(0, UTC)

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def body(self) -> str:
        return self.message.partition("\n")[2].strip()


def list_commits(root: Path, *revisions: str, limit: int | None = None) -> list[str]:
    """The shas in a range, newest first. Revisions that are not in this clone are passed over."""
    count = [f"--max-count={limit}"] if limit else []
    lines = run(
        root, "rev-list", "--ignore-missing", *count, "--stdin", lines=revisions, limit=1 << 28, timeout=60
    )
    return lines.split()


def find_reverts(root: Path, shas: Collection[str]) -> list[tuple[str, str]]:
    """Each of `shas` that says that it reverts a commit, with the sha that it cites."""
    if not shas:
        return []
    options = [
        "-z",
        "--format=%H %B",
        "--no-walk",
        "--fixed-strings",
        "--grep=This reverts commit",
        "--stdin",
    ]
    messages = records(stream(root, "log", *options, lines=shas, timeout=60), b"\0")
    return [(message.partition(" ")[0], cited) for message in messages for cited in REVERTS.findall(message)]


def read_messages(root: Path, shas: Collection[str]) -> list[Commit]:
    """The commits named, without the cost of finding their files."""
    output = stream(root, "log", _FORMAT, "-z", "--no-walk=unsorted", "--stdin", lines=shas)
    return list(_parse(records(output, b"\0"), set())) if shas else []


def read_commit(root: Path, sha: str) -> Commit:
    """One commit. The files of a merge are those that it brought to its first parent."""
    (commit,) = read_commits(root, [sha], "--diff-merges=first-parent")
    return commit


def read_commits(root: Path, shas: Iterable[str], *options: str) -> Generator[Commit, None, None]:
    """The commits named, in that order, as git produces them. Those not in this clone are passed over."""
    if not (shas := list(shas)):
        return
    shallow = GitFiles(root).cut_off
    # Comparing contents would make a partial clone download every version of every file.
    renames = "-M100%" if is_partial(root) else "-M"
    args = ["-z", "--name-status", renames, "-l1000", "--ignore-missing", "--no-walk=unsorted", "--stdin"]
    with closing(stream(root, "log", _FORMAT, *args, *options, lines=shas)) as output:
        yield from _parse(records(output, b"\0"), shallow)


def _parse(fields: Iterator[str], shallow: set[str]) -> Iterator[Commit]:
    commit = None
    for value in fields:
        if value.startswith("\x01"):
            if commit:
                yield commit
            sha, (parents, author, email, at, message) = value[1:], (next(fields, "") for _ in range(5))
            commit = Commit(sha, parents.split(), author, email, at, message.strip(), sha in shallow)
        elif commit and (status := value.strip()):
            names = [next(fields) for _ in range(2 if status[0] == "R" else 1)]
            if not commit.shallow:
                _add_file(commit, names)
    if commit:
        yield commit


def _add_file(commit: Commit, names: list[str]) -> None:
    commit.file_count += len(names)
    if commit.file_count <= MAX_FILES:
        commit.files += names
    if len(names) == 2:
        commit.renames[names[0]] = names[1]
