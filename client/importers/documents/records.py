"""A decision record's parts: its fields, its status and its sections, wherever the record keeps them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from cortex_memory.client.importers.documents import markup, status
from cortex_memory.client.importers.documents.dates import DATE, first_date
from cortex_memory.client.importers.documents.markup import Section
from cortex_memory.client.importers.documents.status import Status
from cortex_memory.protocol import limits
from cortex_memory.protocol.render.text import one_line

# The other languages are here so that their statuses are reported as unclear, not taken as missing.
_STATUS_NAME = (
    r"(?:(?:current|decision|adr|record|document) )?"
    r"(?:status|state|statut|estado|stato|статус|状态|ステータス)"
    r"(?: (?:history|log|updates?|(?:and|&) date))?"
    r"(?: of th(?:is|e) (?:decision|adr|record|document))?"
)
_PARTS = {
    "status": rf"{_STATUS_NAME}\W*$|{_STATUS_NAME}\s*(?:[:(\[]|[-–—] )",
    "context": r"(?:context|problem|background|motivation|decision drivers)\b",
    "alternatives": r"(?:considered |rejected |other )?(?:options|alternatives|ideas)\b",
    "choice": r"(?:decisions?(?! (?:date|makers?|records?|log))|(?:proposal|abstract|what)\W*$)\b",
    "consequences": r"(?:positive |negative )?(?:consequences|implications)\b",
}
# `**Status**`, `Status:`, `##Status` or `<h2>Status</h2>`, alone on its line.
_MEANT_AS_HEADING = re.compile(
    r"(?i)(?:#+|\*\*|__|<h\d>)?(status|date|context|decision|consequences):?(?:\*\*|__|</h\d>)?:?"
)
_FIELD = re.compile(r"[^\w\[]*(\w[\w &-]{0,30}?)\s*(?:[:：|=]|\s[-–—]\s)\s*(.*)")
_DATE_NAMES = ("date", "decision date", "decided", "created", "creation date", "updated", "last updated")
_TITLE_MARK = re.compile(r"[\[(]([^\[\]()]+)[\])]\s*$|^\W*\[([^\[\]]+)\]|^([A-Za-z]+):|\s[-–—]\s([A-Z]+)$")
_NOT_IN_FORCE = r"(?:super[sc]eded|deprecated|obsolete|withdrawn|rejected|proposed|draft)\b"
# What may be a status, where none is read: in a badge or a code block at the top, or a line further down.
_SUSPECT_AT_TOP = re.compile(rf"(?i)\bstatus\W{{1,5}}{_NOT_IN_FORCE}")
_SUSPECT_LINE = re.compile(rf"(?im)^[^\w\n]*status\W{{1,5}}{_NOT_IN_FORCE}")
_DRAFT = re.compile(
    r"(?i)\W*(?:this (?:\w+ )?is (?:still )?(?:a )?)?(?:draft|wip|work in progress|proposed)\W*"
)
_REPLACED_BY = re.compile(r"(?i)super[sc]eded\W+by\b")
_HISTORY = re.compile(r"(?i)\W*(?:history|change ?log|lifecycle)\W*")
_READ_ALREADY = re.compile(rf"(?im)^[^\w\n]*(?:{_STATUS_NAME}|(?:super[sc]eded|replaced).by) ?:.*")
_PART_BYTES = 40 * limits.KB
_CUT = " [… cut at 40 KB. The file has the rest]"


@dataclass
class Record:
    """Any document, read as if it were a decision record."""

    front: dict[str, str]
    source: str

    @cached_property
    def sections(self) -> list[tuple[str, Section]]:
        """Each section, with the part that it belongs to. A subsection belongs where its parent does."""
        placed: list[tuple[str, Section]] = []
        part, depth = "body", 0
        for section in markup.sections(self.source, _MEANT_AS_HEADING):
            named = _part_named(section.heading)
            is_nested = section.level > depth > 0
            if section.level == 1 and len(placed) == 1 and _is_title(section.heading, placed[0][1].text):
                part, depth = "title", 0
            elif is_nested and (part == "alternatives" or named == "status"):
                pass  # an option may have a status and consequences of its own
            elif named:
                part, depth = named, section.level
            elif not is_nested:
                part, depth = "body", 0
            placed.append((part, section))
        return placed

    @property
    def parts(self) -> set[str]:
        return {part for part, _ in self.sections}

    @property
    def title(self) -> str:
        headings = [section.heading for part, section in self.sections if part == "title"]
        title = self.front.get("title") or next(iter(headings), "") or self.field("title")
        if not title:  # some records begin with a heading of the second level
            first = next(((part, section) for part, section in self.sections if section.level), None)
            title = first[1].heading if first and first[0] == "body" else ""
        return " ".join(title.split())

    @cached_property
    def _opening(self) -> list[str]:
        """The paragraphs above the record's first section, or in one that only holds its fields."""
        paragraphs: list[str] = []
        for number, (part, section) in enumerate(self.sections):
            heading = markup.plain(section.heading)
            if (
                part == "title"
                or not section.level
                or (number == 1 and part == "body")
                or re.fullmatch(r"(?i)\W*meta(?:data)?\W*", heading)
            ):
                paragraphs += markup.paragraphs(section.text)
            elif re.fullmatch(r"(?i)\W*(?:date|super[sc]eded[ -]by)\W*", heading):
                value = next(markup.paragraphs(section.text), "")
                paragraphs.append(f"{heading.rstrip(':')}: {value}")
            elif _FIELD.fullmatch(heading) and heading.lower().startswith("date"):
                paragraphs.append(heading)
        return paragraphs

    def field(self, name: str) -> str:
        """From the front matter, or from a line such as `* Date: 2024-01-31`."""
        return self.front.get(name) or next(iter(_values(self._opening + self._status_section, name)), "")

    @cached_property
    def _status_section(self) -> list[str]:
        paragraphs: list[str] = []
        for part, section in self.sections:
            if part == "status":
                heading = markup.plain(section.heading)
                paragraphs += [heading, *markup.paragraphs(section.text)]
            elif paragraphs:
                break
        return paragraphs

    @cached_property
    def _stated(self) -> list[list[str]]:
        """The paragraphs of each place that states a status."""
        in_front = [
            markup.plain(text) for name, text in self.front.items() if re.fullmatch(_STATUS_NAME, name)
        ]
        places = [in_front, _values(self._opening, _STATUS_NAME), self._status_section]
        if not any(places):
            places = [_values(self._asides(re.compile("(?i)status")), "status") or self._status_elsewhere()]
        return [place for place in places if place]

    def _status_elsewhere(self) -> list[str]:
        """In a subsection of the decision, or in a history whose entries are statuses."""
        for part, section in self.sections:
            if part == "choice" and _part_named(section.heading) == "status":
                return [markup.plain(section.heading), *markup.paragraphs(section.text)]
            if part == "body" and _HISTORY.fullmatch(section.heading):
                entries = list(markup.paragraphs(section.text))
                if all(status.read([entry]).state != "unclear" for entry in entries):
                    return entries
        return []

    def _asides(self, holding: re.Pattern[str]) -> list[str]:
        """The paragraphs of those sections, such as Links, that hold some words. Parsing all is slow."""
        asides = [section for part, section in self.sections if part == "body" and section.level]
        paragraphs: list[str] = []
        for section in asides[-20:]:
            if holding.match(f"{section.heading} {section.text}"):  # "## Superseded by ADR-9"
                paragraphs += markup.paragraphs(f"{section.heading} {section.text}")
            elif holding.search(section.text):
                paragraphs += markup.paragraphs(section.text)
        return paragraphs

    @property
    def stated_status(self) -> str:
        """The status in the record's own words, for a message. Empty if it states none."""
        words = []
        for place in self._stated:
            words += [re.sub(rf"(?i)^\W*{_STATUS_NAME}\b\W*", "", text) for text in place]
        words.append(self._notice if self._stated else self._suspect())
        return one_line(" / ".join(filter(None, words)), 200)

    @cached_property
    def status(self) -> Status | None:
        """None if the record says nothing of it, as MADR allows."""
        stated = [status.read(place) for place in self._stated]
        clear = [each for each in stated if each.state != "unclear"]
        if len({each.state for each in clear}) > 1:
            return Status("unclear")
        found = next((each for each in clear if each.successor), None) or next(iter(clear + stated), None)
        notice = status.notice([self._notice])
        if not found:
            return notice or self._unstated()
        if not notice or found.state == "rejected":
            return found
        if found.state == "ended":
            return replace(found, successor=found.successor or notice.successor)
        # The title "Soft deletes (archived)" only looks like a notice. One that names a successor is meant.
        if found.state == "accepted" and not notice.successor and "superseded" not in self._notice.lower():
            return Status("unclear")
        return notice

    def _unstated(self) -> Status | None:
        if self.front.get("draft", "").lower() == "true":
            return Status("proposed")
        if any(map(_DRAFT.fullmatch, [self._title_mark, *self._opening])):
            return Status("proposed")
        return Status("unclear") if self._suspect() else None

    def _suspect(self) -> str:
        for part, section in self.sections:
            found = None
            if part == "title" or not section.level:
                found = _SUSPECT_AT_TOP.search(section.text)
            elif part != "alternatives" and _SUSPECT_LINE.search(section.text):
                found = _SUSPECT_LINE.search(markup.without_code(section.text))
            if found:
                return found[0]
        return ""

    @property
    def _title_mark(self) -> str:
        """The "Deprecated" of "[Deprecated] Use cron"."""
        marked = _TITLE_MARK.search(self.title[:300])
        return "".join(marked.groups("")) if marked else ""

    @cached_property
    def _notice(self) -> str:
        """What teams add when a record ends, often leaving "Accepted" in its status."""
        for name in ("superseded by", "supersededby", "superceded by", "replaced by"):
            value = markup.plain(self.field(name))
            # A template's own words, such as "link to the new record", name nothing.
            if status.successor(value):
                return f"Superseded by {value}"
        for name in ("superseded", "deprecated"):
            if self.front.get(name, "").lower() == "true":
                return name
        banners = [_READ_ALREADY.sub("", text) for text in self._opening]
        for text in (self._title_mark, *banners):
            if status.notice([text]):
                return text
        for text in self._asides(_REPLACED_BY):
            linked = status.notice([text]) if _is_about_itself(text) else None
            if linked and linked.successor:
                return text
        return ""

    @property
    def supersedes(self) -> str | None:
        """The record that this one says it replaces."""
        said = self.field("supersedes")
        for text in self._status_section:
            if found := re.match(r"(?i)super[sc]edes (.*)", text):
                said = found[1]
        return status.successor(markup.plain(said))

    @property
    def stated_date(self) -> str:
        return next((text for text in map(self.field, _DATE_NAMES) if DATE.search(text)), "")

    @property
    def day(self) -> datetime | None:
        if self.stated_date:
            return first_date(self.stated_date)
        if self.status and self.status.state != "ended":
            return self.status.day
        return None

    def texts(self) -> dict[str, str]:
        """The text of each part. What belongs to none is the `body`."""
        parts: dict[str, list[str]] = {name: [] for name in (*_PARTS, "body")}
        for part, section in self.sections:
            if part == "title" or not section.level:
                parts["body"].append(section.text)
            elif part != "status" and _part_named(section.heading) == part:
                parts[part].append(section.text)
            elif part == "status":
                heading = section.heading.rstrip(":")
                parts[part].append(f"{heading}: {section.text}".removesuffix(": "))
            else:
                parts[part].append(str(section))
        return {
            name: limits.clip("\n\n".join(filter(None, part)), _PART_BYTES, _CUT)
            for name, part in parts.items()
        }


def _is_title(heading: str, above: str) -> bool:
    """`# Decision on queues` is a title. A PEP has its own in a field, and some records have none."""
    if re.search(r"(?m)^Title: ", above):
        return False
    return not re.fullmatch(r"(?i)(?:context|decision|status)\W*|status:.*", heading)


def _is_about_itself(text: str) -> bool:
    """Far from the status, "ADR-2 was superseded by ADR-9" tells of another record."""
    return bool(_REPLACED_BY.match(DATE.sub("", text).lstrip(" :-–—")))


def _part_named(heading: str) -> str | None:
    words = re.sub(r"^(?::\w+:|[\W\d_])+", "", markup.plain(heading)).lower()
    if words.startswith("status ") and status.opens_with_status(words.removeprefix("status ")):
        return "status"
    return next((name for name, pattern in _PARTS.items() if re.match(pattern, words)), None)


def _values(paragraphs: Sequence[str], name: str) -> list[str]:
    """The values of the `name: value` lines. One that is empty takes the lines or list items below it."""
    # "Date: 2024-03-05 | Status: Accepted" is two fields.
    lines = [line for text in paragraphs for line in re.split(r"\n|(?:\s[|·•]|[,;]) (?=\w+: )", text)]
    values, is_open = [], False
    for line in lines:
        field = _FIELD.fullmatch(line)
        if field and re.fullmatch(name, field[1].replace("-", " "), re.IGNORECASE):
            values.append(field[2])
            is_open = not field[2]
        elif is_open and status.read([line]).state != "unclear":
            values.append(line)
        else:
            is_open = False
    return values
