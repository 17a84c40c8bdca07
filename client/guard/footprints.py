"""A commit's footprint in a file: the fingerprints of the lines that it really took out and put in.

Spacing, comments, wrapping and moves are no change. No line that holds a secret is fingerprinted.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from cortex_memory.client.guard.files import is_guarded, sort_of
from cortex_memory.client.guard.fingerprints import (
    fingerprints_of,
    is_rewrapped,
    squeezed,
    tokens,
    uncommented_excerpt,
    unwrapped,
)
from cortex_memory.client.guard.hunks import CONTEXT, Hunk
from cortex_memory.protocol.identifiers import identifiers, number
from cortex_memory.protocol.redaction import redact
from cortex_memory.protocol.redaction.files import holds_secrets

FIX_LINES = 40  # a commit that changes more lines of code than this is no single fix
_MOST_LINES = 300  # of one file; the rest of a larger change is left out
_MOST_IDENTIFIERS = 300  # of one file too
_MOST_FILES = 200
_WRAPPED_LINES = 12  # that a formatter may join into one statement
_MOST_TOKENS = 60  # of one line, so that its mask fits a bigint
_HUNK_HEADER = re.compile(rb"\n@@ .*")
_SIGN = re.compile(rb"\n[ +-]")
_CHANGED_OR_HEADER = re.compile(rb"\n(?:[+-]|(?=@@ ))(.*)")


class FileDiff:
    def __init__(self, path: str, status: str, text: bytes) -> None:
        self.path = path
        self.status = status  # "new", "deleted" or ""
        self.text = text  # from the line break before the first `@@`

    @cached_property
    def secret(self) -> set[bytes]:
        """The lines that hold a secret, without their signs."""
        return secret_lines(_SIGN.sub(b"\n", self.text))


# The byte that a diff puts first, the line squeezed, and the line without its comment.
Line = tuple[int, bytes, bytes]
KEPT, REMOVED, ADDED = b" -+"


def hunks_by_file(diffs: list[FileDiff]) -> dict[str, list[Hunk]]:
    """A commit is about its code. Tests and documents count only if it changes nothing else."""
    chosen = [diff for diff in diffs if is_guarded(diff.path)]
    if not chosen:
        chosen = [diff for diff in diffs if sort_of(diff.path) != "ignored"]
    chosen = [diff for diff in chosen[:_MOST_FILES] if not holds_secrets(diff.path)]
    # A fix is kept just as it was made, since an edit that undoes it also takes its wrapping back.
    is_sweep = sum(diff.text.count(b"\n-") for diff in chosen) > FIX_LINES
    found = {diff.path: _hunks(diff, is_sweep) for diff in chosen}
    return {path: hunks for path, hunks in found.items() if hunks}


def identifiers_in(diff: FileDiff) -> list[int]:
    """Those of the changed lines, and of the `@@` lines, where git names the function around each change."""
    lines = [line for line in _CHANGED_OR_HEADER.findall(diff.text) if line not in diff.secret]
    return list(map(number, identifiers(b"\n".join(lines).decode("latin-1"))[:_MOST_IDENTIFIERS]))


def _hunks(diff: FileDiff, is_sweep: bool) -> list[Hunk]:
    excerpts = [_lines(diff.path, part, diff.secret) for part in _HUNK_HEADER.split(diff.text)[1:]]
    moved = _moved([line for lines in excerpts for line in lines])
    hunks: list[Hunk] = []
    room = _MOST_LINES
    for lines in map(_without_rewrapping, excerpts) if is_sweep else excerpts:
        if room <= 0:
            break
        for hunk in _runs(lines, moved | _moved(lines)):
            if room > 0:
                hunks.append(hunk.cut(room))
                room -= max(len(hunk.added), len(hunk.removed))
    return hunks


def _lines(path: str, excerpt: bytes, secret: set[bytes]) -> list[Line]:
    """The lines of one `@@` part that say something. Each side has its own comments."""
    rows = [row for row in excerpt.split(b"\n") if row and row[0] in b" -+"]
    old, new = _side(path, rows, without=ADDED), _side(path, rows, without=REMOVED)
    lines = []
    for row in rows:
        sign = row[0]
        if sign == KEPT:
            next(old)
        line, code = next(old if sign == REMOVED else new)
        if line and not (secret and row[1:] in secret):
            lines.append((sign, line, code))
    return lines


def _side(path: str, rows: list[bytes], without: int) -> Iterator[tuple[bytes, bytes]]:
    code = uncommented_excerpt(path, b"\n".join([row[1:] for row in rows if row[0] != without]))
    return zip(squeezed(code), code.split(b"\n"), strict=True)


def secret_lines(text: bytes) -> set[bytes]:
    """Those that redaction would alter. A fingerprint of one would let someone test guesses at the secret."""
    masked = redact(text.decode("latin-1")).encode("latin-1")
    if masked == text:
        return set()
    return set(text.split(b"\n")).difference(masked.split(b"\n"))


def _without_rewrapping(lines: list[Line]) -> list[Line]:
    """Lines that a formatter only joined or split count as kept, even beside lines that really changed."""
    old = [index for index, line in enumerate(lines) if line[0] == REMOVED]
    new = [index for index, line in enumerate(lines) if line[0] == ADDED]
    if not old or not new:
        return lines
    # Each side as one text, and by offset the line that starts there. A rewrapped stretch is in both texts.
    old_texts, new_texts = ([unwrapped([lines[index][1]]) for index in side] for side in (old, new))
    new_text = b"".join(new_texts)
    starts = {offset: place for place, offset in enumerate(accumulate(map(len, new_texts), initial=0))}
    dropped, kept = set(), set()
    for place in range(min(len(old), _MOST_LINES)):
        stretch = b""
        for last in range(place, min(place + _WRAPPED_LINES, len(old))):
            stretch += old_texts[last]
            if old[place] in dropped or (at := new_text.find(stretch)) < 0:
                break
            if at in starts and at + len(stretch) in starts:
                dropped.update(old[place : last + 1])
                kept.update(new[starts[at] : starts[at + len(stretch)]])
    left = [(KEPT, *line[1:]) if index in kept else line for index, line in enumerate(lines)]
    return [line for index, line in enumerate(left) if index not in dropped]


def _moved(lines: list[Line]) -> set[bytes]:
    """Those that are taken out as often as they are put in."""
    removed = [line for sign, line, _ in lines if sign == REMOVED]
    added = [line for sign, line, _ in lines if sign == ADDED]
    if not (both := set(removed).intersection(added)):
        return both
    times_removed, times_added = Counter(removed), Counter(added)
    return {line for line in both if times_removed[line] == times_added[line]}


def _runs(lines: list[Line], moved: set[bytes]) -> Iterator[Hunk]:
    """Each run of changed lines, with the lines that the commit left around it."""
    left: list[bytes] = []  # the excerpt as the commit left it
    runs: dict[int, tuple[list[Line], list[Line]]] = {}  # by where in `left` they start
    start = 0
    for line in lines:
        sign, text, _ = line
        if sign != REMOVED:
            left.append(text)
        if sign != KEPT and text not in moved:
            removed, added = runs.setdefault(start, ([], []))
            (added if sign == ADDED else removed).append(line)
        elif sign != REMOVED:
            start = len(left)
    for start, (removed, added) in runs.items():
        old, new = [text for _, text, _ in removed], [text for _, text, _ in added]
        if not is_rewrapped(old, new):
            above, end = left[max(0, start - CONTEXT) : start], start + len(new)
            yield Hunk(
                above=fingerprints_of(above),
                removed=fingerprints_of(old),
                added=fingerprints_of(new),
                below=fingerprints_of(left[end : end + CONTEXT]),
                novel=_novel(removed, added),
            )


def _novel(removed: list[Line], added: list[Line]) -> list[int]:
    """For each added line, a bit for each of its tokens that the removed lines did not have.

    From `if ready:` to `if ready and not closed:` that is `and not closed`: what the change was for.
    """
    if not removed or len(added) + len(removed) > FIX_LINES:
        return []
    old = [token for _, _, code in removed for token in tokens(code)[:_MOST_TOKENS]]
    masks = []
    for _, _, code in added:
        mask = 0
        for position, token in enumerate(tokens(code)[:_MOST_TOKENS]):
            if token in old:
                old.remove(token)
            else:
                mask |= 1 << position
        masks.append(mask)
    return masks
