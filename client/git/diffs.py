"""A commit's diff, cut to a size that is worth storing."""

import re
from collections.abc import Iterable
from pathlib import Path

from cortex_memory.client.git.commits import Commit
from cortex_memory.client.git.runner import ask, run
from cortex_memory.protocol.limits import DIFF_BYTES

_NOTE_ROOM = 2048  # for the last line, and for masks that are longer than their secrets
_MAX_FILES = 200
_MAX_FILE_BYTES = 2 << 20
_MAX_READ_BYTES = 16 << 20
_GENERATED = re.compile(
    r"(?:[.-]lock(?:\.json|\.yaml|b)?|(?:^|/)go\.sum|\.min\.(?:js|css)|\.(?:js|css)\.map)$"
)


def is_generated(path: str) -> bool:
    return bool(_GENERATED.search(path))


def changed_between(root: Path, old: str, new: str) -> list[str]:
    return (ask(root, "diff-tree", "-r", "-z", "--name-only", old, new) or "").split("\0")[:-1]


def capped_diff(root: Path, commit: Commit) -> str:
    """The patch against the first parent. Small files come whole; a last line names what was left out."""
    wanted = _worth_reading(root, commit)
    left_out = [path for path in commit.files if path not in wanted]
    patch = ""
    if wanted:
        trees = [*commit.parents[:1], commit.sha]
        patch = run(root, "diff-tree", "-p", "-M", "--root", "--no-commit-id", *trees, "--", *wanted)
    parts = [part.encode() for part in re.split(r"(?m)^(?=diff --git )", patch + "\n") if part.strip()]
    room = DIFF_BYTES - _NOTE_ROOM
    for index in sorted(range(len(parts)), key=lambda index: len(parts[index])):
        part = parts[index]
        if len(part) > room:
            left_out.insert(0, part.partition(b"\n")[0].decode().rpartition(" b/")[2].rstrip('"'))
            parts[index] = part[: part.rfind(b"\n", 0, room) + 1]
        room -= len(parts[index])
    return b"".join(parts).decode() + _note(left_out, commit.file_count - len(commit.files))


def _worth_reading(root: Path, commit: Commit) -> list[str]:
    """The smallest files that people wrote, as many as can be compared quickly."""
    paths = [path for path in commit.files if not is_generated(path) and "\n" not in path]
    names = [f"{commit.sha}{parent}:{path}" for path in paths for parent in ("", "^")]
    answers = run(root, "cat-file", "--batch-check=%(objectsize)", lines=names).split("\n")
    sizes = [int(answer) if answer.isdigit() else 0 for answer in answers]
    wanted, total = [], 0
    for size, path in sorted(zip(map(max, sizes[::2], sizes[1::2]), paths, strict=False))[:_MAX_FILES]:
        total += size
        if size <= _MAX_FILE_BYTES and total <= _MAX_READ_BYTES:
            wanted.append(path)
    return wanted


def _note(paths: Iterable[str], unlisted: int) -> str:
    names = [path.encode()[-80:].decode(errors="ignore") for path in paths]
    if more := len(names[10:]) + unlisted:
        names[10:] = [f"{more} more files"]
    return f"[Left out of this diff, in whole or in part: {', '.join(names)}]\n" if names else ""
