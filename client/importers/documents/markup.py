"""Markdown as front matter, sections and plain lines. Nothing here knows what a decision is."""

import html
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_WHOLE = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\s*+(---|\+\+\+)[ \t]*\n(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FRONT_LINE = re.compile(r"(?m)^([\w-]+)[ \t]*[:=][ \t]*(.*)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_STRUCK_TAG = re.compile(r"(?i)<(/?)(?:del|s|strike)>")
_STRUCK_ONCE = re.compile(r"(?<!\S)~[^~\s][^~\n]*~")  # GitHub needs only one tilde on each side
_BOX = re.compile(r"\[[ xX]?\]|[☐⬜☑☒✅]")
_UNTICKED = re.compile(r"(?:\[ ?\]|[☐⬜]).*?(?=\[[xX]\]|[☑☒✅]|$)")
_COLUMN_NAMES = re.compile(
    r"(?i)\W*(?:status|state|date|created|(?:last )?(?:updated|modified)|version|super[sc]ede(?:s|d.by)"
    r"|(?:author|decider|owner|reviewer|approver|decision.maker)s?)\W*"
)
_HEADING_ID = re.compile(r"\{#[\w-]+\}$")
_HTML_ROW = re.compile(r"(?i)<(?:tr|dt)\b[^<>]*>")
_HTML_CELL = re.compile(r"(?i)<(?:th|td|dd)\b[^<>]*>")
_LONGEST_INLINE = 4000  # characters of a paragraph that are parsed for their markup


@dataclass(frozen=True)
class Section:
    level: int  # 0 for the text before the first heading
    heading: str
    text: str

    def __str__(self) -> str:
        return f"{'#' * self.level} {self.heading}\n\n{self.text}".strip()


def front_matter(source: str) -> tuple[dict[str, str], str]:
    """The YAML or TOML fields at the top, as `{"superseded by": "9"}`, and the text after them."""
    found = _FRONT_MATTER.match(source)
    if not found or not _FRONT_LINE.search(found[2]):
        return {}, source
    try:
        # The base loader keeps `0009` and `2024-03-05` as they were typed.
        fields = tomllib.loads(found[2]) if found[1] == "+++" else yaml.load(found[2], yaml.BaseLoader)
    except (ValueError, OverflowError, yaml.YAMLError, RecursionError):
        # Cursor itself writes `globs: **/*.py`, which is not YAML.
        fields = {name: value.strip("\"' ") for name, value in _FRONT_LINE.findall(found[2])}
    if not isinstance(fields, dict):
        return {}, source
    # Zola, Hugo and others keep a page's own fields in these tables.
    for table in ("extra", "params", "metadata", "meta", "adr"):
        if isinstance(fields.get(table), dict):
            fields = fields[table] | fields
    flat = {re.sub(r"[_-]", " ", name).lower(): _flat(value) for name, value in fields.items()}
    return flat, source[found.end() :]


def _flat(value: object) -> str:
    # MADR's template has `status: {proposed}`, and people keep the braces.
    items = list(value) if isinstance(value, list | dict) else [value]
    texts = [str(item).strip()[:_LONGEST_INLINE] for item in items[:100] if not isinstance(item, list | dict)]
    return ", ".join(texts)


def sections(source: str, also_heading: re.Pattern[str] | None = None) -> list[Section]:
    """`also_heading` matches a line that opens a paragraph and is meant as a heading: `**Status**`."""
    tokens, lines = _BLOCKS.parse(source), source.split("\n")
    found, level, heading, start = [], 0, "", 0
    for index, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        first, last = token.map
        if token.type == "heading_open":
            opened = int(token.tag[1]), _HEADING_ID.sub("", tokens[index + 1].content).strip(), last
        elif token.type in ("paragraph_open", "html_block") and also_heading:
            meant = also_heading.fullmatch(lines[first].strip())
            if not meant:
                continue
            opened = 2, meant[1], first + 1
        else:
            continue
        found.append(Section(level, heading, "\n".join(lines[start:first]).strip()))
        level, heading, start = opened
    return [*found, Section(level, heading, "\n".join(lines[start:]).strip())]


def without_code(text: str) -> str:
    lines = text.split("\n")
    for token in _BLOCKS.parse(text):
        if token.type in ("fence", "code_block") and token.map:
            first, last = token.map
            lines[first:last] = [""] * (last - first)
    return "\n".join(lines)


def plain(inline: str) -> str:
    """A heading or a field's value, as `paragraphs` gives it."""
    return _plain(_WHOLE.parseInline(inline[:_LONGEST_INLINE])[0])


def paragraphs(text: str) -> Iterator[str]:
    """What a reader sees of each paragraph, list item and table row, without markup other than links.

    Code blocks, comments, struck words and unticked boxes say nothing. A table gives `name: value` lines.
    """
    rows: list[list[str]] | None = None
    for token in _WHOLE.parse(text[: 4 * _LONGEST_INLINE]):
        if token.type == "table_open":
            rows = []
        elif token.type == "table_close":
            yield from _fields(rows or [])
            rows = None
        elif rows is not None:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(_plain(token))
        elif token.type == "inline":
            yield _ticked_only(_plain(token))
        elif token.type == "html_block":
            yield from _html_lines(token.content)


def _ticked_only(text: str) -> str:
    """A checklist has a line for each box, or all of its boxes on one line."""
    lines = []
    for line in text.split("\n"):
        if _BOX.match(line):
            line = _UNTICKED.sub("", line)
        lines.append(line)
    return "\n".join(filter(None, lines))


def _plain(inline: Token) -> str:
    parts, struck, target = [], False, ""
    for token in inline.children or ():
        if token.type in ("s_open", "s_close"):
            struck = token.type == "s_open"
        elif token.type == "html_inline" and (tag := _STRUCK_TAG.fullmatch(token.content)):
            struck = not tag[1]
        elif struck:
            continue
        elif token.type in ("text", "code_inline", "image"):
            parts.append(token.content)
        elif token.type in ("softbreak", "hardbreak") or token.content.lower().startswith("<br"):
            parts.append("\n")
        elif token.type == "link_open":
            parts.append("[")
            target = str(token.attrs["href"])
        elif token.type == "link_close":
            parts.append(f"]({target})")
    return _STRUCK_ONCE.sub("", "".join(parts)).strip()


def _fields(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A table's names run along its top (`Status | Date`) or down its side (`Status | Accepted`)."""
    top, *others = rows
    if len(top) == 2 and not _COLUMN_NAMES.fullmatch(top[1]):
        yield from (f"{name.rstrip(':')}: {value}" for name, value in rows)
        return
    for row in others:
        if len(others) == 1:
            yield from (f"{name}: {value}" for name, value in zip(top, row, strict=True))
            continue
        # Several rows are a history, in which each status goes with its date.
        cells = {name.lower(): value for name, value in zip(top, row, strict=True)}
        if "status" in cells and "date" in cells:
            yield f"Status: {cells['status']}, {cells['date']}"


def _html_lines(block: str) -> Iterator[str]:
    text = _COMMENT.sub("", block)
    text = re.sub(r"(?is)<(del|s|strike)>.{0,200}?</\1>", "", text)
    above, *rows = _HTML_ROW.split(text)
    yield from filter(None, map(_without_tags, above.split("\n")))
    table = []
    for row in rows:
        cells = [_without_tags(cell) for cell in _HTML_CELL.split(row)]
        table.append(cells if cells[0] else cells[1:])  # a <dt> is its row's first cell, and a <tr> is none
    if table:
        width = max(map(len, table))
        yield from _fields([cells for cells in table if len(cells) == width])


def _without_tags(text: str) -> str:
    return plain(html.unescape(re.sub(r"<[^<>]*>", "", text)).strip())
