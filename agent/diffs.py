"""A change to a file, as a person reads it."""

import difflib

_MOST_COMPARED = 2000  # lines. difflib takes quadratic time, so a longer stretch is shown as replaced whole
_CONTEXT = 3


def unified(name: str, old: str, new: str, is_excerpt: bool = False) -> str:
    """`is_excerpt` if the texts are only parts of the file, whose line numbers are not known."""
    before, after = _lines(old), _lines(new)
    skipped = max(_shared_start(before, after) - _CONTEXT, 0)
    before, after = before[skipped:], after[skipped:]
    dropped = max(_shared_start(before[::-1], after[::-1]) - _CONTEXT, 0)
    before, after = before[: len(before) - dropped], after[: len(after) - dropped]

    hunks = [[("replace", 0, len(before), 0, len(after))]]
    if max(len(before), len(after)) <= _MOST_COMPARED:
        matcher = difflib.SequenceMatcher(None, before, after)
        hunks = [list(hunk) for hunk in matcher.get_grouped_opcodes(_CONTEXT)]

    lines = [f"--- a/{name}", f"+++ b/{name}"]
    for hunk in hunks:
        first_line = skipped + hunk[0][3] + 1
        lines.append("@@" if is_excerpt else f"@@ line {first_line}")
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind == "equal":
                lines += [f" {line}" for line in before[old_start:old_end]]
            else:
                lines += [f"-{line}" for line in before[old_start:old_end]]
                lines += [f"+{line}" for line in after[new_start:new_end]]
    return "\n".join(lines)


def _lines(text: str) -> list[str]:
    if not text:
        return []
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _shared_start(one: list[str], other: list[str]) -> int:
    shared = 0
    while shared < min(len(one), len(other)) and one[shared] == other[shared]:
        shared += 1
    return shared
