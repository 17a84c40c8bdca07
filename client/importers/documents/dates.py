"""Dates as records spell them."""

import re
from datetime import UTC, datetime

from dateutil import parser

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?<![\w/-])(?:(?:19|20)\d\d(?:[-/. ]\d\d?[-/. ]\d\d?|[-/ ]{_MONTH}[-/ ]\d\d?|[01]\d[0-3]\d|-[01]\d)"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|(?:{_DAY}\.?(?: of)?[- ])?{_MONTH},?[- ](?:{_DAY},? )?\d{{4}})(?!\d)",
    re.IGNORECASE,
)
_NOON = datetime(2000, 1, 1, 12, tzinfo=UTC)  # which is the same day in nearly every zone


def first_date(text: str) -> datetime | None:
    """None if there is none, or if it could be either of two days, as 06/04/2018 could."""
    found = DATE.search(text)
    if not found:
        return None
    orders = [False] if found[0][:4].isdigit() else [False, True]
    try:
        days = {parser.parse(found[0], default=_NOON, dayfirst=day_first) for day_first in orders}
    except (ValueError, OverflowError):
        return None
    if len(days) > 1 or not 1970 <= min(days).year < 2200:
        return None
    return days.pop()
