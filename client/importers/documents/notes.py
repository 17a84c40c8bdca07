"""A document as memories: a decision record is one decision, and anything else is knowledge by section."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from cortex_memory.client.importers.documents import choosing, markup
from cortex_memory.client.importers.documents.dates import first_date
from cortex_memory.client.importers.documents.records import Record
from cortex_memory.client.importers.documents.status import State, Status
from cortex_memory.protocol import limits

_WHOLE_BYTES = 6 * limits.KB  # a shorter document is about one thing
_PART_CHARACTERS = 40_000
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_UNSEEN = re.compile("[\u00ad\u200b\u2060\ufeff]")
_UNTICKED_LINE = re.compile(r"(?m)[-*+] \[ \] .*\n?")
_TEMPLATE_WORDS = {"template", "adr", "madr", "decision", "record", "short", "long", "minimal", "bare"}


@dataclass(frozen=True)
class Note:
    kind: str
    key: str
    title: str
    body: str
    fields: dict[str, Any] = field(default_factory=dict)
    state: State = "accepted"
    successor: str | None = None  # as the record names it


@dataclass(frozen=True)
class Document:
    notes: list[Note] = field(default_factory=list)
    skipped: str | None = None  # why there are no notes
    globs: list[str] = field(default_factory=list)  # the files that a rule for agents applies to
    supersedes: str | None = None
    doubts: list[str] = field(default_factory=list)  # what its author should be told

    @property
    def is_record(self) -> bool:
        return any(note.kind == "decision" for note in self.notes)


def parse(path: str, source: str) -> Document:
    """`source` has Unix line ends. Raises ValueError, with the cause, if it cannot be read."""
    source = _UNSEEN.sub("", _ODD_SPACES.sub(" ", source))
    if path.lower().endswith(".rst"):
        from cortex_memory.client.importers.documents.rst import as_markdown  # docutils is slow to load

        source = as_markdown(source)
    front, text = markup.front_matter(source)
    record = Record(front, text)
    if _is_record(path, record):
        if _is_template(path, record):
            return Document(skipped="a template")
        return _decision(path, record)
    is_split = limits.size(source) > _WHOLE_BYTES or choosing.is_instructions(path)
    notes = _knowledge(path, front, markup.sections(text), is_split)
    if not notes:
        return Document(skipped="no text")
    globs = front.get("globs") or front.get("applyto") or front.get("paths") or ""
    # Commas part the patterns, except in `*.{js,ts}`.
    patterns = re.findall(r"(?:\{[^{}]*\}|[^\s,\[\]\"'])+", globs) if choosing.is_instructions(path) else []
    return Document(notes, globs=patterns)


def _is_record(path: str, record: Record) -> bool:
    if choosing.is_instructions(path) or choosing.is_index(path):
        return False
    decides = "choice" in record.parts
    if choosing.is_among_decisions(path):
        is_numbered = choosing.number(path) is not None
        return decides or bool(record.status) or (is_numbered and "context" in record.parts)
    if decides and record.parts >= {"context", "consequences"}:
        return True
    # Elsewhere a status alone is not enough: blog posts and task lists have one too.
    if choosing.is_among_proposals(path):
        return bool(record.status)
    return decides and "context" in record.parts and bool(record.status)


def _is_template(path: str, record: Record) -> bool:
    """`0000-template.md` is one. `0004-use-jinja-templates.md` and an accepted `mail-template.md` are not."""
    words = set(re.findall(r"[a-z]+", PurePosixPath(path).stem.lower()))
    if not choosing.number(path) and (words & {"nnnn", "xxxx"} or re.fullmatch(r"<.*>|\{.*\}", record.title)):
        return True
    if "template" not in words:
        return False
    if choosing.number(path):
        return record.status == Status("unclear") and words <= _TEMPLATE_WORDS
    return words <= _TEMPLATE_WORDS or not record.status or record.status.state == "unclear"


def _decision(path: str, record: Record) -> Document:
    texts, doubts = record.texts(), []
    status = record.status or Status("accepted")
    if _may_mean_supersedes(path, record, status):
        status = Status("unclear")
    if status.state == "unclear":
        doubts.append(
            f'its status is unclear: "{record.stated_status}". It binds nobody until it says one of '
            "Proposed, Accepted, Rejected, Deprecated or Superseded by."
        )
    said = _UNTICKED_LINE.sub("", texts["status"]).strip()
    if not said and record.front.get("status"):
        said = f"Status: {record.front['status']}"
    options = re.split(r"(?m)^(?:[-*+]|\d+[.)]|#+) +", texts["alternatives"])
    fields: dict[str, Any] = {name: texts[name] for name in ("context", "choice", "consequences")}
    fields["alternatives"] = [option.strip() for option in options if option.strip()]
    if day := record.day or first_date(choosing.own_name(path).replace("_", " ")):
        fields["at"] = day
    elif record.stated_date:
        doubts.append(
            f'its date "{limits.clip(record.stated_date, 60)}" is not one certain day, so that of its '
            "first commit is used. Write it as YYYY-MM-DD."
        )
    body = f"{limits.clip(said, 2000)}\n\n{texts['body']}".strip()
    title = record.title or _title_from_name(path)
    note = Note("decision", f"doc:{path}", title, body, fields, status.state, status.successor)
    return Document([note], supersedes=record.supersedes, doubts=doubts)


def _may_mean_supersedes(path: str, record: Record, status: Status) -> bool:
    """In record 3, "Replaced: ADR-2" may well say what it replaced."""
    own, other = choosing.number(path), choosing.number(status.successor or "")
    if not own or not other or other > own:
        return False
    return bool(re.search(r"(?i)\baccepted\b.*\b(?:super[sc]eded|replaced)(?! by)", record.stated_status))


def _title_from_name(path: str) -> str:
    """`docs/adr/0008-use-a-queue.md` gives "Use a queue"."""
    words = re.sub(r"[-_]+", " ", choosing.own_name(path)).lstrip("0123456789 ")
    return words[:1].upper() + words[1:] or path


def _knowledge(
    path: str, front: dict[str, str], sections: list[markup.Section], is_split: bool
) -> list[Note]:
    first = next((section for section in sections if section.level), None)
    title = front.get("title", "")
    if not title and first and first.level == 1:
        title = first.heading
    title = title or front.get("description") or path

    groups: list[tuple[str, list[str]]] = [("", [])]
    for section in sections:
        if section.heading == title:
            groups[-1][1].append(section.text)
        elif is_split and 1 <= section.level <= 2:
            groups.append((section.heading, [section.text]))
        else:
            groups[-1][1].append(str(section))

    notes, used = [], Counter[str]()
    for heading, texts in groups:
        slug = re.sub(r"\W+", "-", heading.lower()).strip("-")[:80]
        body = "\n\n".join(filter(None, texts))
        name = f"{title}: {heading}" if heading else title
        for start in range(0, len(body), _PART_CHARACTERS):
            used[slug] += 1
            key = f"doc:{path}#{slug}"
            if used[slug] > 1:
                key += f"~{used[slug]}"
            part = body[start : start + _PART_CHARACTERS]
            notes.append(Note("knowledge", key, name, part, {"category": "doc"}))
    return notes
