"""Finds the period that a query names: "last week", "on 7 November, 2022", "since March"."""

import calendar
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cortex_memory.daemon.text.wording import stem

Period = tuple[datetime, datetime]
Found = dict[str, str]

BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)
"""Where a period with no start, such as "before March", starts."""

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_SHORT_MONTHS = [month[:3] for month in _MONTHS]
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "a one two three four five six seven eight nine ten".split()  # noqa: SIM905
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_OTHER_WORDS = ["since", "till", "prior", "last", "past", "ago", "today", "yesterday", "changed", "happened"]
_TERMS = {stem(word) for word in (*_MONTHS, *_SHORT_MONTHS, *_WEEKDAYS, *_COUNTS, *_DAYS_IN, *_OTHER_WORDS)}

# In "the one before may fail", may is a verb.
_NO_VERB = r"(?!(?-i:may) (?!(?:and|to|until|we|of)\b)[a-z])"
_MONTH = rf"{_NO_VERB}(?P<month>{'|'.join(_MONTHS + _SHORT_MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = r"(?P<unit>day|week|month|year)s?\b"
# "2000 bytes", "2000 ms", "2000-line" and "2000.5" are amounts. "In 2000 was" has no plural.
_NO_AMOUNT = (
    r"(?![.,]\d|%|-[a-z]| (?!(?:was|is|as|has|does|this|its|his|versus|vs)\b)[a-z]+s\b"
    r"| (?:[kmgt]i?b|byte|bit|char|line|row|px|sec|min|[km]?hz|people)\b)"
)

# What stands before a date, in the few characters that are looked at.
_LEAD_CHARS = 30
_WITHIN = re.compile(r"(?i)\b(?:in|on|during|last|early|late|of) (?:the )?$")
_WITHIN_A_YEAR = re.compile(
    r"(?i)\b(?:in|during|early|late|(?:as|start|beginning|middle|end|half|quarter|spring|summer|autumn|fall"
    r"|winter) of) $"
)
_BOUND = re.compile(r"(?i)\b(since|after|before|prior to|until|till|up to|between|from) (?:last |the )?$")
_JOINT = re.compile(r"(?i) ?(?:and|to|until|till|through|-|\u2013) ?(?:last |the )?")


@dataclass(frozen=True)
class _Wording:
    pattern: re.Pattern[str]
    read: Callable[[Found, datetime], Period]
    needs: re.Pattern[str] | None
    """What must stand before it, if it is not always a date: "March" is one in "in March"."""


def period(text: str, now: datetime) -> Period | None:
    """The first period named, by the most exact wording. Days begin at midnight in the offset of `now`."""
    text = " ".join(text.split())
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    tomorrow = today + timedelta(1)
    if between := _between(text, today):
        return between
    for wording, match, (start, end) in _dates(text, today):
        bound = _bound(text, match)
        if bound == "since":
            return start, max(tomorrow, start + timedelta(1))
        if bound == "after":
            # "Last week" runs up to today, so nothing lies after its end.
            return (end, tomorrow) if end < tomorrow else (start, end)
        if bound in ("before", "prior to"):
            return BEGINNING, start
        if bound in ("until", "till"):
            return BEGINNING, end
        if bound == "up to" and wording.read is not _year:  # "up to 2000" is mostly an amount
            return BEGINNING, end
        if not wording.needs or wording.needs.search(_lead(text, match)):
            return start, end
    return None


def only_says_when(term: str) -> bool:
    """Of a query that names a period: each stem of "what changed since March 2024?" does."""
    return term in _TERMS or (term.isdigit() and len(term) <= 4)


def _between(text: str, today: datetime) -> Period | None:
    """As in "between March and May 2023", or "from Monday to Wednesday"."""
    found = list(_dates(text, today))
    # Of two wordings that start in one place, the more exact comes first and so is kept.
    by_start = {match.start(): named for _, match, named in reversed(found)}
    for wording, match, first in found:
        joint = _JOINT.match(text, match.end())
        if _bound(text, match) not in ("between", "from") or not joint or joint.end() not in by_start:
            continue
        last = by_start[joint.end()]
        if wording.read in (_calendar, _weekday):  # that March is the one before that May
            first = _read(wording, match, last[1] - timedelta(1)) or first
        return min(first[0], last[0]), max(first[1], last[1])
    return None


def _dates(text: str, today: datetime) -> Iterator[tuple[_Wording, re.Match[str], Period]]:
    """All that may be a date, the most exact wordings first."""
    for wording in _WORDINGS:
        for match in wording.pattern.finditer(text):
            if named := _read(wording, match, today):
                yield wording, match, named


def _read(wording: _Wording, match: re.Match[str], today: datetime) -> Period | None:
    found = {name: value.lower() for name, value in match.groupdict("").items()}
    try:
        return wording.read(found, today)
    except (ValueError, OverflowError):  # "31 February" names no period.
        return None


def _lead(text: str, match: re.Match[str]) -> str:
    return text[max(0, match.start() - _LEAD_CHARS) : match.start()]


def _bound(text: str, match: re.Match[str]) -> str | None:
    bound = _BOUND.search(_lead(text, match))
    return bound[1].lower() if bound else None


def _calendar(found: Found, today: datetime) -> Period:
    """A month, or one of its days. With no year, the latest that has begun."""
    name, day = found["month"], int(found.get("day") or 1)
    month = int(name) if name.isdigit() else _SHORT_MONTHS.index(name[:3]) + 1
    if "year" in found:
        year = int(found["year"])
    elif (month, day) > (today.month, today.day):
        year = today.year - 1
    else:
        year = today.year
    start = today.replace(year=year, month=month, day=day)
    days = 1 if "day" in found else calendar.monthrange(year, month)[1]
    return start, start + timedelta(days)


def _year(found: Found, today: datetime) -> Period:
    start = today.replace(year=int(found["year"]), month=1, day=1)
    return start, start.replace(year=start.year + 1)


def _recent(found: Found, today: datetime) -> Period:
    """ "Last week" means the past seven days to some and the calendar week to others: cover both."""
    days = _DAYS_IN[found["unit"]]
    elapsed = {1: 0, 7: today.weekday(), 30: today.day - 1, 365: today.timetuple().tm_yday - 1}[days]
    back = elapsed if found["which"] == "this" else elapsed + days
    if found["count"]:
        back = days * _number(found["count"])
    return today - timedelta(back), today + timedelta(1)


def _ago(found: Found, today: datetime) -> Period:
    days = _DAYS_IN[found["unit"]]
    middle = today - timedelta(days * _number(found["count"]))
    return middle - timedelta(days // 2), middle + timedelta(days // 2 + 1)


def _near_day(found: Found, today: datetime) -> Period:
    start = today if found["name"] == "today" else today - timedelta(1)
    return start, start + timedelta(1)


def _weekday(found: Found, today: datetime) -> Period:
    """The latest one before today."""
    back = (today.weekday() - _WEEKDAYS.index(found["name"])) % 7 or 7
    return today - timedelta(back), today - timedelta(back - 1)


def _number(count: str) -> int:
    return int(count) if count.isdigit() else max(1, _COUNTS.index(count))


_WORDINGS = [
    _Wording(re.compile(rf"\b{pattern}", re.IGNORECASE | re.ASCII), read, needs)
    for pattern, read, needs in [
        (rf"{_YEAR}[-/](?P<month>\d\d)[-/](?P<day>\d\d)\b", _calendar, None),
        (rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _calendar, None),
        (rf"{_MONTH} {_DAY},? ?{_YEAR}", _calendar, None),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar, None),
        (rf"{_YEAR}-(?P<month>\d\d)\b(?!-)", _calendar, _WITHIN),
        (rf"{_DAY} (?:of )?{_MONTH}", _calendar, _WITHIN),
        (rf"{_MONTH} {_DAY}", _calendar, _WITHIN),
        (_MONTH, _calendar, _WITHIN),
        (rf"{_YEAR}{_NO_AMOUNT}", _year, _WITHIN_A_YEAR),
        (rf"{_COUNT} {_UNIT} ago\b", _ago, None),
        (rf"(?P<which>this|last|past) (?:{_COUNT} )?{_UNIT}", _recent, None),
        (r"(?P<name>today|yesterday)\b", _near_day, None),
        (rf"(?P<name>{'|'.join(_WEEKDAYS)})\b", _weekday, _WITHIN),
    ]
]
