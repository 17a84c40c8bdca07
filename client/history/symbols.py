"""Finds where a name is defined, from the look of the line and its indentation, in any language."""

import re
from collections.abc import Callable, Sequence

_KEYWORDS = "def|class|fn|func|function|fun|sub|struct|enum|union|trait|interface|type|module|macro|define"
_STATEMENT = r"(?!\s*(?:return|else|await|yield|new|throw|raise|assert|if|while|for|not|case|import|from)\b)"
_CODE_WORD = re.compile(r"`([\w.:]+)|\b(\w++(?=\()|(?=\w*?(?:_|[a-z][A-Z]))\w++)")
_DEFINITION = re.compile(r"\s*(?:\w+ ){0,4}(?:def|class|fun|func|function|sub|module|interface) +([\w.]+)")
_CLOSER = re.compile(r"\s*(?:[)}\]]|end\b)")


def definition_rank(line: str, name: str) -> int | None:
    """How surely `line` defines `name`: 0 is surest, None is not at all."""
    if name not in line or len(line) > 500:
        return None
    word = re.escape(name)
    shapes = (
        rf"^[\s#]*(?:[\w()]+ )*(?:{_KEYWORDS})[\s*]+(?:\([^)]*\) )?{word}\b(?!\s*[*;]|\s+\w+\s*[;=,)\[])",
        rf"^{_STATEMENT}(?:\s*(?:[\w:<>\[\],]+[ *&]+)+|(?=\w))(?:\w+::)?{word}\s*\([^;]*$",
        rf"^{_STATEMENT}(?:\w[\w ]*[ *])?{word}\s*(?::[^=]+|\[\w*\]\s*)?=(?!=)",
        rf"^\s+{word}\s*\([^;]*\{{\s*$",
    )
    return next((rank for rank, shape in enumerate(shapes) if re.search(shape, line)), None)


def find_definition(lines: Sequence[str], symbol: str) -> range | None:
    """The lines, counted from 0, that define `symbol`. `Class.method` is looked for inside the class."""
    *outer, name = re.split(r"\.|::", symbol)
    within = (find_definition(lines, outer[-1]) if outer else None) or range(len(lines))
    ranked = [(rank, index) for index in within if (rank := definition_rank(lines[index], name)) is not None]
    extents = [(rank, _extent(lines, index)) for rank, index in sorted(ranked)[:5]]
    # A forward declaration looks like a definition until its last line.
    return min(extents, key=lambda found: (found[0], -len(found[1])))[1] if extents else None


def by_look(text: bytes, symbol: str) -> range | None:
    return find_definition(text.decode("utf-8-sig", errors="replace").split("\n"), symbol)


def symbols_by_look(text: bytes) -> Callable[[int], str | None]:
    """A function from a line's number, counted from 1, to the definitions around it that have a keyword."""
    lines = text.decode("utf-8-sig", errors="replace").split("\n")
    extents = []
    for index, line in enumerate(lines):
        if found := _DEFINITION.match(line):
            extents.append((found[1], _extent(lines, index)))
    return lambda number: ".".join(name for name, extent in extents if number - 1 in extent) or None


def mentions_code(words: str) -> bool:
    return bool(_CODE_WORD.search(words))


def defined_names(words: str, text: bytes) -> list[str]:
    """The names in `words` that look like code, as send() and max_wait do, and that `text` defines."""
    names = dict.fromkeys((quoted or word).strip(".:") for quoted, word in _CODE_WORD.findall(words[:10_000]))
    source = text.decode("utf-8-sig", errors="replace")
    present = [name for name in names if name and last_part(name) in source][:20]
    lines = source.split("\n") if present else []
    return [name for name in present if find_definition(lines, name)]


def last_part(symbol: str) -> str:
    """`send` of `Client.send`."""
    return re.split(r"\.|::", symbol)[-1]


def _extent(lines: Sequence[str], start: int) -> range:
    depth, last = _indent(lines[start]), start
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if not line.strip() or re.match(r"#|\w+:\s*$", line):  # preprocessor lines, comments and labels
            continue
        if _indent(line) <= depth and not line.lstrip().startswith("{") and not _CLOSER.match(line):
            break
        if _indent(line) < depth:
            break
        last = index
    return range(start, last + 1)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
