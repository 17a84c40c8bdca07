"""The edits that make up a change, read from git within bounds."""

from collections.abc import Iterable
from typing import NamedTuple

from cortex_memory.client.guard.edits import Edit
from cortex_memory.client.guard.files import is_code, is_guarded, sort_of
from cortex_memory.client.guard.fingerprints import Source
from cortex_memory.client.guard.tree import Tree, why_unreadable

MOST_FILES = 300
_MOST_BYTES = 20 << 20
_PAST_LIMIT = "past the limit of"
INDEX = ""  # as a revision: what is staged


class Change(NamedTuple):
    edits: list[Edit]
    skipped: dict[str, str]  # by path, why

    @property
    def past_limit(self) -> int:
        return sum(reason.startswith(_PAST_LIMIT) for reason in self.skipped.values())


def read_change(
    tree: Tree, paths: Iterable[str], base: str | None, end: str | None = None, most: int = MOST_FILES
) -> Change:
    """From the commit `base`, or from nothing, to the commit `end`, `INDEX`, or else the files on disk."""
    old: dict[str, Source] = {}
    new: dict[str, Source] = {}
    skipped = {}
    files = size = 0
    for path in sorted(paths, key=lambda path: (not is_guarded(path), not is_code(path), path)):
        if sort_of(path) == "ignored":
            skipped[path] = "generated, vendored, a backup or a change log"
            continue
        if files >= most or size > _MOST_BYTES:
            skipped[path] = f"{_PAST_LIMIT} {most} files or {_MOST_BYTES >> 20} MB"
            continue
        after = tree.on_disk(path) if end is None else tree.stored(f"{end}:{path}")
        reason = why_unreadable(after or b"")
        before = tree.stored(f"{base}:{path}") if base and not reason else None
        if reason := reason or why_unreadable(before or b""):
            skipped[path] = reason
        elif before != after:
            files, size = files + 1, size + len(before or b"") + len(after or b"")
            for sources, text in ((old, before), (new, after)):
                if text is not None:
                    sources[path] = Source(path, text)
    return Change(_paired(old, new), skipped)


def _paired(old: dict[str, Source], new: dict[str, Source]) -> list[Edit]:
    """A new file with half of the lines of a deleted one is that file, renamed, staged or not."""
    deleted = {path: set(source.fingerprints) for path, source in old.items() if path not in new}
    edits = []
    for path, after in new.items():
        before = old.get(path)
        if not before and deleted:
            lines = set(after.fingerprints)
            shared, origin = max((len(lines & theirs), name) for name, theirs in deleted.items())
            if 2 * shared > max(len(lines), len(deleted[origin])):
                before = old[origin]
                del deleted[origin]
        edits.append(Edit(before or Source(path, b""), after))
    return edits + [Edit(old[path], Source(path, b"")) for path in deleted]
