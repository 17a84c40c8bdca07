"""Lines of code as numbers. Import, `check`, the hook and labels all know a line by this module.

A fingerprint is the CRC-32 of a line without its comments, spacing and the marks that formatters move. The
store holds fingerprints, so a change to how they are made needs a migration that empties the guard's tables.
"""

import re
from bisect import bisect_left
from functools import cached_property, lru_cache
from zlib import crc32

_HASH_FILES = re.compile(
    r"\.(?:pyi?|pyx|rb|p[lm]|\w*sh|ya?ml|toml|cfg|ini|conf|cmake|mk|am|ac|m4|r|exs?|jl|nix|tf|ps1)$"
    r"|\.(?:rake|gemspec|ru|cr|nim|bzl|bazel|tcl|awk|coffee|gd|hcl|graphql|properties)$"
    r"|(?:^|/)(?:[^./]*|\.[^./]*|(?:makefile|dockerfile)[^/]*|cmakelists\.txt|requirements[^/]*)$"
)
# A comment starts a line or follows a space. So "http://host" and "*/*" are code, with no need for a lexer.
_HASH_COMMENT = re.compile(rb"#(?<!\S#).*")
_SLASH_COMMENT = re.compile(rb"/(?<![^\s(){};,]/)(?:/.*|\*(?![\"'])(?s:.*?)(?:\*/|\Z))")
_MARKUP_COMMENT = rb"<!--(?s:.*?)(?:-->|\Z)"
_OTHER_COMMENTS = {
    (".sql", ".lua", ".hs", ".elm"): rb"--(?<!\S--).*",
    (".clj", ".cljs", ".cljc", ".el", ".lisp", ".scm", ".rkt"): rb";(?<!\S;).*",
    (".erl", ".hrl"): rb"%(?<!\S%).*",
    (".html", ".htm", ".xml"): _MARKUP_COMMENT,
    (".vue", ".svelte", ".astro"): _MARKUP_COMMENT + b"|" + _SLASH_COMMENT.pattern,
    (".php",): rb"#(?<!\S#)(?!\[).*|" + _SLASH_COMMENT.pattern,  # `#[` opens an attribute
}
_TRIPLE_QUOTED = rb'(?s)(""".*?"""|' + rb"'''.*?''')"
_ONE_QUOTE = bytes.maketrans(b"'", b'"')
_LAYOUT = b" \t\r\f{};,"
# Formatters move the brackets at either end of a line onto lines of their own.
_CLOSING = re.compile(rb"[)\]][)\]]{0,20}\n")
_OPENING = re.compile(rb'\n(?:[()\[\]<>"\\]+(?=\n)|[(\[]+)')
_BOM = b"\xef\xbb\xbf"
_WORD = re.compile(rb"[\w$\x80-\xff]")
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[-+*/%&|^~!<>=?]+")


@lru_cache(256)
def _comment_pattern(path: str) -> re.Pattern[bytes]:
    name = path.lower()
    if _HASH_FILES.search(name):
        return _HASH_COMMENT
    for endings, pattern in _OTHER_COMMENTS.items():
        if name.endswith(endings):
            return re.compile(pattern)
    return _SLASH_COMMENT


def uncommented(path: str, text: bytes) -> bytes:
    """`text` with the same number of lines, and no comments."""
    return _comment_pattern(path).sub(_line_breaks, text.removeprefix(_BOM))


def uncommented_excerpt(path: str, text: bytes) -> bytes:
    """The same for some lines out of a file, which may begin in the middle of a block comment."""
    if _comment_pattern(path).pattern.endswith(_SLASH_COMMENT.pattern):
        head, closer, _ = text.partition(b"*/")
        closes_a_comment = closer and b"/*" not in head and not head.endswith((b'"', b"'", b"*"))
        if closes_a_comment or text.lstrip().startswith((b"* ", b"*\n")):
            text = b"/* " + text
    return uncommented(path, text)


def _line_breaks(comment: re.Match[bytes]) -> bytes:
    return b"\n" * comment[0].count(b"\n")


def squeezed(code: bytes) -> list[bytes]:
    """Each line of uncommented text as it is compared. One that says nothing, such as `});`, is empty."""
    text = b"\n%s\n" % code.translate(_ONE_QUOTE, _LAYOUT)
    text = _CLOSING.sub(b"\n", text.replace(b"\\\n", b"\n"))
    return _OPENING.sub(b"\n", text).split(b"\n")[1:-1]


def unwrapped(lines: list[bytes]) -> bytes:
    """Squeezed lines as one text, which is the same however a formatter wraps them or splits a string."""
    return b"".join(lines).translate(None, b'()[]"')


def is_rewrapped(old: list[bytes], new: list[bytes]) -> bool:
    """Whether two runs of squeezed lines differ only in where they break."""
    if len(old) == len(new) == 1:  # brackets that come or go within one line may matter
        return old == new
    return unwrapped(old) == unwrapped(new)


def fingerprints_of(lines: list[bytes]) -> list[int]:
    """Of squeezed lines."""
    return list(map(crc32, lines))


def tokens(line: bytes) -> list[bytes]:
    """The names, numbers and operators of an uncommented line."""
    return _TOKEN.findall(line)


class Source:
    """One version of a file. An *index* counts only the lines that say something, from 0."""

    def __init__(self, path: str, text: bytes) -> None:
        self.path, self.text = path, text
        self.code = uncommented(path, text)
        self._rows = squeezed(self.code)
        self.lines = list(filter(None, self._rows))
        self.fingerprints = fingerprints_of(self.lines)

    @cached_property
    def numbers(self) -> list[int]:
        """For each index, the line's number in the file, from 1."""
        return [number for number, row in enumerate(self._rows, 1) if row]

    @cached_property
    def indexes(self) -> dict[int, list[int]]:
        """For each fingerprint, where it stands."""
        found: dict[int, list[int]] = {}
        for index, value in enumerate(self.fingerprints):
            found.setdefault(value, []).append(index)
        return found

    @cached_property
    def prose(self) -> set[int]:
        """The indexes inside Python's docstrings. A diff cannot tell those from code, but a file can."""
        if not self.path.endswith((".py", ".pyi")):
            return set()
        numbers: set[int] = set()
        parts, number = re.split(_TRIPLE_QUOTED, self.code), 1
        for code, quoted in zip(parts[::2], parts[1::2], strict=False):
            number += code.count(b"\n")
            earlier, _, lead = code.rpartition(b"\n")
            is_statement = lead.strip() in (b"", b"r") and not earlier.rstrip().endswith((b"(", b","))
            if is_statement:
                numbers.update(range(number, number + quoted.count(b"\n") + 1))
            number += quoted.count(b"\n")
        return {index for index, number in enumerate(self.numbers) if number in numbers}

    def is_prose(self, fingerprint: int) -> bool:
        """Whether the file has that line, and only in docstrings."""
        return bool(self.prose) and self.prose.issuperset(self.indexes.get(fingerprint, [-1]))

    @cached_property
    def _spaced(self) -> list[bytes]:
        return self.code.split(b"\n")

    def has_name(self, name: bytes) -> bool:
        """As a whole word, outside comments."""
        at = self.code.find(name)
        while at >= 0:
            around = self.code[max(at - 1, 0) : at] + self.code[at + len(name) : at + len(name) + 1]
            if not _WORD.search(around):
                return True
            at = self.code.find(name, at + 1)
        return False

    def text_at(self, index: int) -> bytes:
        """A line as it is written, but for its comment."""
        return self._spaced[self.numbers[index] - 1]

    def indexes_of(self, first: int, last: int) -> range:
        """Those of the lines `first` to `last` of the file."""
        return range(bisect_left(self.numbers, first), bisect_left(self.numbers, last + 1))

    def numbers_of(self, span: range) -> tuple[int, int]:
        """The first and the last line of some indexes. A gap is the line that follows it."""
        return self.number_near(span.start), self.number_near(max(span.start, span.stop - 1))

    def number_near(self, index: int) -> int:
        """The line's number, or that of the last line if `index` is past it."""
        if not self.lines:
            return 1
        return self.numbers[min(index, len(self.lines) - 1)]
