"""The commits that wrote a file's lines, looking past those that only reformatted them."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cortex_memory.client.git.runner import object_reader, run

_IGNORE_FILE = ".git-blame-ignore-revs"
_ENTRY = re.compile(r"(?m)^([0-9a-f]{40,64}) \d+ \d+ (\d+)\n(?:(?!filename ).*\n)*filename (.*)")
_PREVIOUS = re.compile(r"(?m)^previous (\w+) (.*)")
_STYLE = bytes.maketrans(b"'", b'"')
_CHECKED = 12  # of the commits with the most lines, how many are examined for being formatting only


@dataclass(frozen=True)
class Blame:
    lines: Counter[str]  # by commit
    uncommitted: int
    names: set[str]  # that the file had in those commits


def blame(root: Path, path: str, lines: range | None = None) -> Blame:
    """`lines` count from 0, in the file as it is on disk."""
    options = ["-w", "--incremental", "--no-textconv", "--no-ignore-revs-file"]
    options += [f"-L{lines.start + 1},{lines.stop}"] if lines else []
    listed = root / _IGNORE_FILE
    text = listed.read_text(encoding="utf-8-sig", errors="replace") if listed.is_file() else ""
    ignored = re.findall(r"(?m)^\s*([0-9a-fA-F]{40,64})\b", text)
    known = (
        run(root, "rev-list", "--ignore-missing", "--no-walk", "--stdin", lines=ignored) if ignored else ""
    )
    skipped = set(known.split())
    for _ in range(3):
        ignoring = [f"--ignore-rev={sha}" for sha in sorted(skipped)]
        entries = list(_ENTRY.finditer(run(root, "blame", *options, *ignoring, "--", path, timeout=60)))
        counts: Counter[str] = Counter()
        for entry in entries:
            counts[entry[1]] += int(entry[2])
        uncommitted = counts.pop("0" * len(entries[0][1]), 0) if entries else 0
        largest = {sha for sha, _ in counts.most_common(_CHECKED)} - skipped
        if not (
            found := _formatting_only(root, {entry[1]: entry for entry in entries if entry[1] in largest})
        ):
            break
        skipped |= found
    written = Counter({sha: n for sha, n in counts.items() if sha not in skipped})
    return Blame(written or counts, uncommitted, {path, *(entry[3] for entry in entries)})


def _formatting_only(root: Path, entries: dict[str, re.Match[str]]) -> set[str]:
    with object_reader(root) as read:
        return {
            sha
            for sha, entry in entries.items()
            if (previous := _PREVIOUS.search(entry[0]))
            and (before := read(f"{previous[1]}:{previous[2]}"))
            and b"\0" not in before
            and _plain(before) == _plain(read(f"{sha}:{entry[3]}") or b"")
        }


def _plain(text: bytes) -> bytes:
    """A text without what formatters alter: spacing, the kind of quote, and commas before a bracket."""
    return re.sub(rb",(?=[)\]}])", b"", text.translate(_STYLE, b" \t\r\n;"))
