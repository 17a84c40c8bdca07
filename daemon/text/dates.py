"""Finds the period that a query names: "last week", "in May", "on 7 November, 2022"."""

import calendar
import re
from collections.abc import Callable
from datetime import datetime, timedelta

Period = tuple[datetime, datetime]

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "a one two three four five six seven eight nine ten".split()  # noqa: SIM905
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|{'|'.join(month[:3] for month in _MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = r"(?P<unit>day|week|month|year)s?\b"


def period(text: str, now: datetime) -> Period | None:
    """The first period named, by the most exact wording. Days begin at midnight in the offset of `now`."""
    text = text.lower()
    for pattern, read in _WORDINGS:
        if match := pattern.search(text):
            try:
                return read(match.groupdict(), now.replace(hour=0, minute=0, second=0, microsecond=0))
            except (ValueError, OverflowError):  # "31 February" names no period.
                continue
    return None


def _calendar(found: dict[str, str], today: datetime) -> Period:
    name, day = found.get("month"), found.get("day")
    if not name:
        start = today.replace(year=int(found["year"]), month=1, day=1)
        return start, start.replace(year=start.year + 1)
    month = int(name) if name.isdigit() else [full[:3] for full in _MONTHS].index(name[:3]) + 1
    is_ahead = (month, int(day or 1)) > (today.month, today.day)
    start = today.replace(
        year=int(found.get("year") or today.year - is_ahead), month=month, day=int(day or 1)
    )
    return start, start + timedelta(1 if day else calendar.monthrange(start.year, month)[1])


def _recent(found: dict[str, str], today: datetime) -> Period:
    """ "Last week" means the past seven days to some and the calendar week to others: cover both."""
    days = _DAYS_IN[found["unit"]]
    elapsed = {1: 0, 7: today.weekday(), 30: today.day - 1, 365: today.timetuple().tm_yday - 1}[days]
    back = elapsed if found["which"] == "this" else elapsed + days
    if found["count"]:
        back = days * _number(found["count"])
    return today - timedelta(back), today + timedelta(1)


def _ago(found: dict[str, str], today: datetime) -> Period:
    days = _DAYS_IN[found["unit"]]
    middle = today - timedelta(days * _number(found["count"]))
    return middle - timedelta(days // 2), middle + timedelta(days // 2 + 1)


def _named_day(found: dict[str, str], today: datetime) -> Period:
    name = found["name"]
    back = (
        (today.weekday() - _WEEKDAYS.index(name) - 1) % 7 + 1 if name in _WEEKDAYS else int(name != "today")
    )
    return today - timedelta(back), today - timedelta(back - 1)


def _number(count: str) -> int:
    return int(count) if count.isdigit() else max(1, _COUNTS.index(count))


_WORDINGS: list[tuple[re.Pattern[str], Callable[[dict[str, str], datetime], Period]]] = [
    (re.compile(rf"\b{pattern}"), read)
    for pattern, read in [
        (rf"{_YEAR}[-/](?P<month>\d\d)[-/](?P<day>\d\d)\b", _calendar),
        (rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _calendar),
        (rf"{_MONTH} {_DAY},? ?{_YEAR}", _calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (rf"(?:on|of) (?:the )?{_DAY} (?:of )?{_MONTH}", _calendar),
        (rf"(?:on|of) {_MONTH} {_DAY}", _calendar),
        (rf"(?:in|during|last|early|late|of) {_MONTH}", _calendar),
        (rf"(?:in|during|of) {_YEAR}", _calendar),
        (rf"{_COUNT} {_UNIT} ago\b", _ago),
        (rf"(?P<which>this|last|past) (?:{_COUNT} )?{_UNIT}", _recent),
        (r"(?P<name>today|yesterday)\b", _named_day),
        (rf"(?:on|last) (?P<name>{'|'.join(_WEEKDAYS)})\b", _named_day),
    ]
]
