"""Replacing a text that a model has quoted from memory, often with other spacing than the file's."""

import re
from collections import Counter
from itertools import islice, pairwise

from rapidfuzz import fuzz, process

from cortex_memory.protocol.errors import Invalid

_TOKEN = re.compile(r"\w+|\S")
_MOST_TOKENS = 2000  # a longer `old` must be exact, as its pattern would be slow
_NEAREST_LINES = 8


def replaced(text: str, old: str, new: str) -> str:
    """`text` with its one `old` replaced. An exact match wins; without one, spacing is ignored."""
    if "\r\n" in text and "\r" not in old:
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if text.count(old) == 1:
        return text.replace(old, new)
    if not old.strip():
        raise Invalid("`old` is blank. Give the text to replace, or use write for a whole file.")
    if old in text:
        raise Invalid(f"`old` occurs {text.count(old)} times. Add the lines around it.")

    matches = _loose_matches(text, old)
    if len(matches) > 1:
        raise Invalid("With spacing ignored, `old` occurs several times. Add the lines around it.")
    if matches and (edited := _fitted(text, matches[0], old, new)) is not None:
        return edited
    raise Invalid(f"`old` is not in the file. Copy the text exactly. {_nearest(text, old)}".rstrip())


def _loose_matches(text: str, old: str) -> list[re.Match[str]]:
    """Up to two places with the same words and signs: `a-b` finds `a - b`, and `x = 1` never `max=10`."""
    tokens = _TOKEN.findall(old)
    if len(tokens) > _MOST_TOKENS:
        return []
    patterns = []
    for token in tokens:
        is_word = re.match(r"\w", token)
        patterns.append(rf"\b{token}\b" if is_word else re.escape(token))
    pattern = r"\s*+".join(patterns)
    if old.rstrip(" \t").endswith("\n"):  # a whole line is meant: `return a\n` is not in `return a + b`
        pattern += r"(?=[ \t]*\r?(?:\n|\Z))"
    return list(islice(re.finditer(pattern, text), 2))


def _fitted(text: str, match: re.Match[str], old: str, new: str) -> str | None:
    """`new` in place of the match, indented as the file is. None if that cannot be told."""
    line_start = text.rfind("\n", 0, match.start()) + 1
    lead = text[line_start : match.start()]
    quoted = _filled_lines(old)
    found = _filled_lines(lead + match[0])

    # How the model's indentation maps to the file's. Models often leave out that of the first line alone.
    indents: dict[str, str] = {}
    if len(quoted) == len(found):
        for ours, theirs in zip(quoted[1:], found[1:], strict=True):
            if indents.setdefault(_indent(ours), _indent(theirs)) != _indent(theirs):
                return None
    indents.setdefault(_indent(quoted[0]), _indent(found[0]))

    given_step, file_step = _step(f"{old}\n{new}"), _step(text)
    lines = []
    for line in _trimmed_like(new, old).replace("\r\n", "\n").split("\n"):
        if not line.strip():
            lines.append("")
        elif not lines and _indent(line) == _indent(quoted[0]):
            lines.append(_indent(found[0]) + line.lstrip(" \t"))
        else:
            lines.append(_mapped(_indent(line), indents, given_step, file_step) + line.lstrip(" \t"))
    fitted = ("\r\n" if "\r\n" in text else "\n").join(lines)

    rest = text[match.end() :]
    if lead.strip():  # the match begins in the middle of a line
        return text[: match.start()] + fitted.lstrip(" \t") + rest
    if not fitted:  # whole lines are deleted, so no blank one is left in their place
        rest = re.sub(r"\A[ \t]*\r?\n", "", rest)
    return text[:line_start] + fitted + rest


def _trimmed_like(new: str, old: str) -> str:
    """A match has no blank space at its ends, so `new` loses the line breaks that `old` had there."""
    leading = old[: len(old) - len(old.lstrip())].count("\n")
    trailing = old[len(old.rstrip()) :].count("\n")
    lines = new.split("\n")
    for _ in range(leading):
        if lines and not lines[0].strip():
            del lines[0]
    for _ in range(trailing):
        if lines and not lines[-1].strip():
            del lines[-1]
    return "\n".join(lines).rstrip(" \t\r")


def _mapped(indent: str, known: dict[str, str], given_step: str, file_step: str) -> str:
    """An indentation that `old` did not have lies some levels from the nearest that it had."""
    nearest = min(known, key=lambda each: abs(len(each) - len(indent)))
    levels, spare = divmod(len(indent) - len(nearest), len(given_step))
    if levels >= 0:
        return known[nearest] + file_step * levels + " " * spare
    return known[nearest][: levels * len(file_step)] + " " * spare


def _step(text: str) -> str:
    """One level of indentation in `text`: the commonest way in which a line is deeper than the last."""
    steps = Counter[str]()
    for above, below in pairwise(map(_indent, _filled_lines(text))):
        if below != above and below.startswith(above):
            steps[below[len(above) :]] += 1
    if not steps:
        return "\t" if re.search(r"(?m)^\t", text) else "    "
    return steps.most_common(1)[0][0]


def _filled_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _nearest(text: str, old: str) -> str:
    """The lines most like `old`, without numbers, so that the model can copy them."""
    lines = text.splitlines()
    quoted = old.strip().splitlines()[:_NEAREST_LINES]
    bare = [line.strip()[:200] for line in lines]
    stretches = (" ".join(bare[start : start + len(quoted)]) for start in range(len(lines)))
    wanted = " ".join(line.strip()[:200] for line in quoted)
    best = process.extractOne(wanted, stretches, scorer=fuzz.ratio)
    if not best:
        return "The file is empty."
    first = max(best[2] - 1, 0)
    shown = lines[first : best[2] + len(quoted) + 1]
    return "\n".join([f"The nearest lines are {first + 1}-{first + len(shown)}:", *shown])
