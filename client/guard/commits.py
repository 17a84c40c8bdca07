"""Reading commits from git as footprints, in the form that the daemon stores."""

import re
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cortex_memory.client.git.head import GitFiles
from cortex_memory.client.git.patches import unquote
from cortex_memory.client.git.runner import raw_records, stream
from cortex_memory.client.guard.files import is_code, is_guarded, sort_of
from cortex_memory.client.guard.footprints import FIX_LINES, FileDiff, hunks_by_file, identifiers_in
from cortex_memory.client.guard.hunks import packed
from cortex_memory.protocol.limits import NAME_BYTES, size

_FIX_FILES = 6
_REVERT = re.compile(r"(?i)\Arevert\b|This reverts commit\s+[0-9a-f]{7}")
_REVERT_OF_REVERT = re.compile(r'Revert "Revert "(?!Revert)|Reapply "')
_SAYS_FIX = re.compile(
    r"(?i)\b(?:(?:bug|hot)?fix|bugs?\b|regress|crash|leak|reported|CVE-\d|avoid|prevent|work.?around)"
)
_NAMES = re.compile(rb"\n--- (.*?)\t?\n\+\+\+ (.*?)\t?$")
# Everything that a user's configuration could alter about a patch is given.
_PATCH = (
    *("--patch", "--unified=5", "--inter-hunk-context=0", "--diff-algorithm=myers", "-M", "-l1000"),
    *(
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        "--submodule=short",
    ),
)


def read_footprints(root: Path, shas: Collection[str]) -> Iterator[dict[str, Any]]:
    """For each commit that this clone has, a `CommitIn`. A merge has no footprints: its commits have them."""
    if not shas:
        return
    cut_off = GitFiles(root).cut_off  # these seem to add every file
    options = [
        "--format=%x00%x01%H %ct %B%x00",
        "--diff-merges=off",
        "--ignore-missing",
        "--no-walk=unsorted",
    ]
    with closing(stream(root, "log", *options, *_PATCH, "--stdin", lines=shas, timeout=120)) as output:
        for record in raw_records(output, b"\0\x01", limit=16 << 20):
            header, _, patch = record.partition(b"\0")
            if found := re.match(r"(\w{40,64}) (\d{1,10})\d* (?s:(.*))", header.decode(errors="replace")):
                sha, time, message = found.groups()
                if sha not in cut_off:
                    yield {"sha": sha, "time": int(time), **_footprints(message, patch)}


def footprints_of(root: Path, sha: str) -> list[dict[str, Any]]:
    """Of one commit, as the daemon would give them back."""
    return [
        footprint | {"sha": sha, "at": datetime.fromtimestamp(commit["time"], UTC).isoformat()}
        for commit in read_footprints(root, [sha])
        for footprint in commit["footprints"]
    ]


def _footprints(message: str, patch: bytes) -> dict[str, Any]:
    diffs = {diff.path: diff for diff in _file_diffs(patch)}
    by_file = hunks_by_file(list(diffs.values()))
    sizes = {
        path: sum(len(hunk.added) + len(hunk.removed) for hunk in hunks) for path, hunks in by_file.items()
    }
    # A fix is as large as its code, whatever data or settings came with it.
    code = {path: lines for path, lines in sizes.items() if sort_of(path) == "code"} or sizes
    footprints = [
        {
            "path": path,
            "role": _role(message, diffs[path], code if path in code else sizes),
            "identifiers": identifiers_in(diffs[path]),
            **packed(hunks),
        }
        for path, hunks in by_file.items()
    ]
    return {"lines": sum(code.values()), "footprints": footprints}


def _role(message: str, diff: FileDiff, sizes: dict[str, int]) -> str:
    is_revert = _REVERT.search(message) and not _REVERT_OF_REVERT.match(message)
    if is_revert and is_code(diff.path):  # of any size, and in any file that runs
        return "revert"
    if diff.status == "deleted":
        return "deleted"
    is_small = sum(sizes.values()) <= FIX_LINES and len(sizes) <= _FIX_FILES
    if diff.status == "new" or not is_small or not is_guarded(diff.path):
        return "other"
    return "fix" if _SAYS_FIX.search(message) else "small"


def _file_diffs(patch: bytes) -> Iterator[FileDiff]:
    for part in patch.split(b"\ndiff --git ")[1:]:
        header, mark, rest = part.partition(b"\n@@ ")
        if not (names := _NAMES.search(header)):  # binary, or only renamed
            continue
        old, new = (unquote(name.decode(errors="replace")) for name in names.groups())
        if new == "/dev/null":
            diff = FileDiff(old[2:], "deleted", mark + rest)
        else:
            diff = FileDiff(new[2:], "new" if old == "/dev/null" else "", mark + rest)
        if size(diff.path) <= NAME_BYTES:
            yield diff
