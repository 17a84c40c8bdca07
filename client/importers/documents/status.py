"""What the words of a record's status mean. Where they could mean two things, it is unclear."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cortex_memory.client.importers.documents.dates import DATE, first_date

State = Literal["accepted", "proposed", "rejected", "ended", "unclear"]

LINK = re.compile(r"\[([^\[\]]*)\]\(([^()\s]*)\)")
_REPLACED = r"super[sc]+e+ded|replaced|obsoleted|overridden"
_WORDS: dict[State, str] = {
    "rejected": r"rejected|declined|refused|denied|not (?:accepted|adopted|approved)|won.?t (?:do|fix)",
    "ended": rf"{_REPLACED}|deprecated|obsolete|retired|withdrawn|reverted|reversed|revoked|rescinded|removed"
    r"|abandoned|cancell?ed|archived|outdated|expired|discarded|dropped|inactive|moot"
    r"|no longer (?:valid|applies|applicable|relevant|in (?:force|effect|use))",
    "proposed": r"(?:(?:in|under|needs|awaiting|pending|ready for).)?"
    r"(?:review|discussion|consideration|approval)"
    r"|proposed|proposal|draft|pending|rfc|wip|open|deferred|postponed|on.hold|work in progress"
    r"|not yet (?:accepted|adopted|approved|decided)|undecided|submitted",
    "accepted": r"accepted|approved|adopted|agreed|decided|ratified|active|final|implemented|completed?|done"
    r"|provisional|in (?:force|effect|use)|reinstated|re-?accepted|implementable|amended|extended",
}
_STATUS = re.compile("|".join(rf"(?P<{state}>{words})\b" for state, words in _WORDS.items()), re.IGNORECASE)
# What may stand before the word, as in "⚠️ Update: this ADR has been superseded".
_LEAD = re.compile(
    r"(?:[\W\d_]|x\]|:\w+:|(?:status|note|update|warning|important|caution|and|but"
    r"|(?:on|in|as of)(?= 0)|now|then|later|since"
    r"|currently|fully|entirely|wholly|this|it|adr|record|decision|document|proposal(?= [hiw])"
    r"|is|was|has|been)\b)*+",
    re.IGNORECASE,
)
# What may follow it. In "Deprecated APIs are removed", the first word is no status.
_TAIL = re.compile(
    r"(?i)\s*(?:$|[^\w\s]|\d|adr\d"
    r"|(?:by|with|on|in|at|as|since|after|because|due|following|see|per|and|adr|for now)\b)"
)
# A record's name among those words: "ADR-2", "0002", or a link, which has been blanked with #.
_NAMED_RECORD = re.compile(r"(?i)\badr\W?\d|\b0+[1-9]|####")
_SEQUEL = re.compile(r"(?i)\b(?:now|then|later|since|update|this)\b|^\s*→")
_CLAUSE_END = re.compile(r"[.;,](?:\s|$)|[|&(]|\s[-–—/]\s|(?<=[a-z])/(?=[A-Za-z])|\s(?:and|but|or)\s|(?=→)")
_IN_PART = re.compile(
    r"(?i)\bin.part\b|\bpart(?:ly|ial|ially|s? of)\b|\bexcept\b|§|\bsections?\b|\bonly\b"
    r"|\bthe (?:rest|remainder)\b|\botherwise\b|\bstill (?:stands|holds|applies)\b"
)
_PARTLY_REPLACED = re.compile(rf"(?i)part(?:ly|ially) (?:{_REPLACED}|deprecated|implemented)")
_BY = re.compile(r"(?i)\b(?:by|with|see|favou?r of)\b:?")
_NUMBER = re.compile(r"(?i)\W*(?:(?:adr|[a-z][ei]p|rfc|dr|decision|record)\W{0,3})?(\d+)\b(?![-/.]\d)")
_FILE = re.compile(r"[\w./-]{1,200}\.(?:md|markdown|mdx|rst)\b")
_EMPTY_FIELD = re.compile(r"(?i)[\w -]+:\W*(?:no|false|n/?a|none|tbd)?\W*")  # such as `Superseded by: n/a`
_LONGEST_ENTRY = 1000
_UNFINISHED = re.compile(r"(?i)\b(?:is|are|was|were|been|be|by|the|that|which|not|partly|partially)$")


@dataclass(frozen=True)
class Status:
    state: State
    successor: str | None = None  # as the record names it: a link's target, a file or a number
    day: datetime | None = None
    is_sequel: bool = False  # its words put it after what came before, as in "now deprecated"
    is_alternative: bool = False
    is_amendment: bool = False  # as in "superseded in part", which leaves the record as it stood


def read(paragraphs: Iterable[str]) -> Status:
    """The status that a field or a Status section comes to."""
    said = [status for entry in _entries(paragraphs) for status in _statuses(entry)]
    if not said:
        return Status("unclear")
    said = [status for status in said if not status.is_amendment] or said
    state = _outcome(said)
    agreeing = [status for status in said if status.state == state]
    successor = next((status.successor for status in agreeing if status.successor), None)
    return Status(state, successor, next((status.day for status in said if status.day), None))


def opens_with_status(text: str) -> bool:
    return bool(_STATUS.match(text))


def notice(paragraphs: Iterable[str]) -> Status | None:
    """A line outside the status that takes the record out of force, such as "Superseded by ADR-9"."""
    for entry in _entries(paragraphs):
        first = next(_statuses(entry, opening_only=True), None)
        if first and first.state in ("ended", "rejected"):
            return first
    return None


def _outcome(said: Sequence[Status]) -> State:
    last = said[-1]
    if all(status.state == last.state for status in said):
        return last.state
    # A dated history may run in either direction. On one day, the order of the lines decides.
    dated = [(status.day, status.state) for status in said if status.day]
    if {state for _, state in dated} == {status.state for status in said}:
        if dated[0][0] > dated[-1][0]:
            dated.reverse()
        return sorted(dated, key=lambda pair: pair[0])[-1][1]
    if last.is_alternative:  # a template's "Proposed | Accepted | Superseded by ADR-0"
        return "unclear"
    if last.is_sequel or (last.successor and last.state == "ended"):
        return last.state
    if said[0].state == "ended" and said[0].successor:  # "Superseded by 9", then what it was before
        return "ended"
    if last.day and _stage(last.state) > max(_stage(status.state) for status in said[:-1]):
        return last.state
    return "unclear"


def _stage(state: State) -> int:
    return {"proposed": 0, "accepted": 1}.get(state, 2)


def _entries(paragraphs: Iterable[str]) -> Iterator[str]:
    """Each line is an entry of its own, unless it goes on with a sentence that was wrapped."""
    for paragraph in paragraphs:
        entry = ""
        for line in paragraph.split("\n"):
            is_prose = len(entry.split()) > 3 and line[:1].islower()
            if len(entry) < _LONGEST_ENTRY and (is_prose or _UNFINISHED.search(entry[-20:])):
                entry = f"{entry} {line}"
            else:
                yield entry
                entry = line
        yield entry


def _statuses(entry: str, opening_only: bool = False) -> Iterator[Status]:
    if _EMPTY_FIELD.fullmatch(entry[:100]):
        return
    entry = re.sub(r"-+>|=>|[⇒➡]", "→", entry[:_LONGEST_ENTRY])
    # Links and dates hold words and punctuation of their own. They are blanked, and keep their places.
    masked = LINK.sub(_blank_link, entry)
    masked = DATE.sub(lambda date: "0" * len(date[0]), masked)
    starts = [0] if opening_only else [0, *(end.end() for end in _CLAUSE_END.finditer(masked))]
    found: list[tuple[int, re.Match[str]]] = []
    for start in starts:
        lead = _LEAD.match(masked, start)
        assert lead
        if start == 0 and _PARTLY_REPLACED.match(masked, lead.end()):
            yield Status("accepted", is_amendment=True)
        word = _STATUS.match(masked, lead.end())
        if not word or masked.startswith("?", word.end()):
            continue
        if found and found[-1][1].start() == word.start():  # two clauses led to one word
            continue
        opens_as_accepted = start == 0 and word.lastgroup == "accepted"
        if opens_as_accepted or _TAIL.match(masked, word.end()):
            found.append((start, word))
    ends = [*(start for start, _ in found[1:]), len(entry)]
    for (start, word), end in zip(found, ends, strict=False):
        state: State = word.lastgroup  # type: ignore[assignment]
        is_partial = state == "ended" and _IN_PART.search(masked[word.end() : end].partition("(was")[0])
        if is_partial or word[0].lower() in ("amended", "extended"):
            yield Status("accepted", is_amendment=True)
            continue
        replacement = successor(entry[word.end() : end]) if state == "ended" else None
        # "ADR-2 is superseded by this one" tells of another record. "ADR-3 is superseded by ADR-9" does not.
        if state == "ended" and not replacement and _NAMED_RECORD.search(masked[start : word.start()]):
            continue
        yield Status(
            state,
            replacement,
            first_date(LINK.sub("", entry[start:end])),
            is_sequel=bool(_SEQUEL.search(masked[start : word.start()])),
            is_alternative=masked[:start].rstrip().endswith(("|", "/", " or")),
        )


def _blank_link(link: re.Match[str]) -> str:
    """A link whose text is the status, as in `[Superseded](0009.md)`, keeps that word."""
    word = _STATUS.fullmatch(link[1].removesuffix(" by"))
    return (word[0] if word else "").ljust(len(link[0]), "#")


def successor(text: str) -> str | None:
    """The first record that the words after "superseded" name."""
    if link := re.search(r"\]\(([^()\s]+)\)", text):
        return link[1]
    if file := _FILE.search(text):
        return file[0]
    text = DATE.sub("", text)
    by = _BY.search(text)
    number = _NUMBER.match(text, by.end() if by else 0)
    return number[1] if number else None
