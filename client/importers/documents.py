"""A Markdown file as memories: a decision record is one decision, anything else is knowledge by section."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from markdown_it import MarkdownIt

from cortex_memory.protocol import limits

AGENT_FILES = ("agents.md", "claude.md", "gemini.md", "copilot-instructions.md")
_WHOLE_BYTES = 6 * limits.KB  # a shorter document is about one thing
_PART_CHARACTERS = 40_000
_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_RECORD_PATH = re.compile(r"(?i)(?:^|/)(?:adrs?|[\w-]*decisions?(?:[-_]records?)?)/|(?:^|/)adr[-_ ]?\d")
_ENDED = re.compile(r"(?im)^\W*(?:supers?[sc]eded|deprecated|rejected|obsolete|withdrawn|replaced)")
_HEADINGS = {
    "status": r"status",
    "context": r"context|problem|background|motivation|decision drivers",
    "alternatives": r"(?:considered )?(?:options|alternatives)",
    "choice": r"decision",
    "consequences": r"(?:positive |negative )?(?:consequences|implications)",
}


@dataclass(frozen=True)
class Note:
    kind: str
    key: str
    title: str
    body: str
    fields: dict[str, Any] = field(default_factory=dict)
    ended: bool = False  # a decision record that says that it no longer holds


@dataclass(frozen=True)
class _Section:
    level: int  # 0 for the text before the first heading
    heading: str
    text: str

    def __str__(self) -> str:
        return f"{'#' * self.level} {self.heading}\n\n{self.text}".strip()


def parse(path: str, source: str) -> list[Note]:
    """`source` has Unix line ends."""
    front = _FRONT_MATTER.match(source)
    sections = _sections(source[front.end() :] if front else source)
    header = front[1] if front else ""
    first = next((section for section in sections if section.level), None)
    title = _value("title", header) or (first.heading if first and first.level == 1 else "")
    named = [(_field(section.heading), section) for section in sections]
    found = {name for name, _ in named}
    if "choice" in found and (_RECORD_PATH.search(path) or found >= {"context", "consequences"}):
        is_template = "template" in PurePosixPath(path).name.lower()
        return [] if is_template else [_decision(path, title or path, header, named)]
    is_long = limits.size(source) > _WHOLE_BYTES or PurePosixPath(path).name.lower() in AGENT_FILES
    return _knowledge(path, title or path, sections, split=is_long)


def _sections(source: str) -> list[_Section]:
    tokens, lines = _MARKDOWN.parse(source), source.split("\n")
    sections, level, heading, start = [], 0, "", 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            sections.append(_Section(level, heading, "\n".join(lines[start : token.map[0]]).strip()))
            level, heading, start = int(token.tag[1]), tokens[index + 1].content, token.map[1]
    return [*sections, _Section(level, heading, "\n".join(lines[start:]).strip())]


def _field(heading: str) -> str | None:
    words = re.sub(r"^[\W\d]+", "", heading).lower()
    return next((name for name, pattern in _HEADINGS.items() if re.match(rf"(?:{pattern})\b", words)), None)


def _value(name: str, text: str) -> str:
    """From a line such as `status: accepted`, `* Status: Accepted` or `**Date**: 2024-01-31`."""
    found = re.search(rf"(?im)^[-* \t|]{{0,8}}{name}[* \t]{{0,8}}[:|][* \t]*(.*)", text)
    return found[1].strip("\"' \t|") if found else ""


def _day(text: str) -> datetime | None:
    """Noon of a date whose order is certain. Any other is left as text in the body."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=\d)(?:st|nd|rd|th|T)", " ", text))[:3])
    for spelling in ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"):
        with suppress(ValueError):
            return datetime.strptime(words, spelling).replace(hour=12, tzinfo=UTC)
    return None


def _decision(path: str, title: str, header: str, named: list[tuple[str | None, _Section]]) -> Note:
    parts: dict[str, list[str]] = {name: [] for name in (*_HEADINGS, "body")}
    current, depth = "body", 0
    for name, section in named:
        if section.heading == title or not section.level:
            parts["body"].append(section.text)
        elif name:
            current, depth = name, section.level
            parts[name].append(section.text)
        else:
            current = current if section.level > depth else "body"
            parts[current].append(str(section))
    texts = {
        name: limits.clip("\n\n".join(filter(None, part)), 40 * limits.KB) for name, part in parts.items()
    }
    header += "\n" + texts["body"]
    status, body, options = (
        texts.pop("status") or _value("status", header),
        texts.pop("body"),
        texts["alternatives"],
    )
    listed = re.split(r"(?m)^(?:[-*+]|\d+[.)]|#+) +", options)
    fields: dict[str, Any] = texts | {"alternatives": [option.strip() for option in listed if option.strip()]}
    if day := _day(_value("date", header)):
        fields["at"] = day.isoformat()
    if status and status not in body:
        body = f"Status: {limits.clip(status, 300)}\n\n{body}".strip()
    return Note("decision", f"doc:{path}", title, body, fields, ended=bool(_ENDED.search(status)))


def _knowledge(path: str, title: str, sections: list[_Section], split: bool) -> list[Note]:
    groups: list[tuple[str, list[str]]] = [("", [])]
    for section in sections:
        if section.heading == title:
            groups[-1][1].append(section.text)
        elif split and 1 <= section.level <= 2:
            groups.append((section.heading, [section.text]))
        else:
            groups[-1][1].append(str(section))
    notes, used = [], Counter[str]()
    for heading, texts in groups:
        slug, body = re.sub(r"\W+", "-", heading.lower()).strip("-")[:80], "\n\n".join(filter(None, texts))
        for start in range(0, len(body), _PART_CHARACTERS):
            used[slug] += 1
            key = f"doc:{path}#{slug}"
            if used[slug] > 1:
                key += f"~{used[slug]}"
            name = f"{title}: {heading}" if heading else title
            notes.append(
                Note("knowledge", key, name, body[start : start + _PART_CHARACTERS], {"category": "doc"})
            )
    return notes
