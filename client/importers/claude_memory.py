"""Claude Code's memory folder: a Markdown file for each memory, and an index of them in MEMORY.md."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import yaml

from cortex_memory.client.importers.jsonl import Line, Report, as_line
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import CortexError, Invalid

_FRONT_MATTER = re.compile(r"\s*+---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r"\s*+# (.+)\n?")
_POINTER = re.compile(r"(?m)^[-*] \[[^]\n]*+\]\((?:\./)?([^)\n]++)\).*\n?")


def lines(folder: Path, report: Report) -> Iterator[Line]:
    files = {
        path.relative_to(folder).as_posix(): path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() == ".md" and path.is_file()
    }
    if not files:
        raise Invalid(f"No Markdown files in {folder}. Give the folder that `/memory` shows in Claude Code.")
    for name, path in files.items():
        try:
            limits.require_within(path.stat().st_size, limits.MEMORY_BYTES, "The file", "Split it.")
            text = path.read_text(encoding="utf-8-sig")
            if name.lower() == "memory.md":  # what it says of the other files, they say themselves
                text = _POINTER.sub(lambda line: "" if line[1] in files else line[0], text)
            if not re.search(r"(?m)^[ \t]*[^#\s]", text):  # headings at most
                continue
            at = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
            yield as_line(name, note(name, text) | {"at": at})
        except UnicodeDecodeError:
            report.refuse(name, "It is not UTF-8. Save it as UTF-8.")
        except (OSError, CortexError) as error:
            report.refuse(name, error)


def note(name: str, text: str) -> dict[str, object]:
    front = _FRONT_MATTER.match(text)
    body, header = (text[front.end() :], front[1] or "") if front else (text, "")
    about, heading = _about(header), _HEADING.match(body)
    title = about.get("description") or about.get("name")
    if not title and heading:
        title, body = heading[1], body[heading.end() :]
    return {
        "kind": "knowledge",
        "key": f"claude-memory:{name}",
        "title": " ".join((title or "").split()) or name,
        "body": body.strip(),
        "tags": [about[label] for label in ("name", "type") if about.get(label)],
        "origin": "import",
        "agent": "claude-code",
    }


def _about(header: str) -> dict[str, str]:
    """The header's texts, at any depth. A model wrote it, so a colon in a bare value is no error."""
    found = {}
    for match in re.finditer(r"(?im)^( *+)(name|description|type) *+:(.*(?:\n\1 .*)*)", header):
        value = match[3].strip()
        if value.startswith(('"', "'", ">", "|")):
            # PyYAML raises the others for an escape such as \UFFFFFFFF, and for deep nesting.
            with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
                value = str(yaml.load(value, yaml.BaseLoader))
        found[match[2].lower()] = value.strip()
    return found
