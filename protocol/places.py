"""`FILE:FIRST-LAST` and `FILE:SYMBOL`. Hooks use this module, so it imports only the standard library."""

import re

_SPOT = r"L?\d{1,9}(?:[-–,]L?\d{1,9}|:\d+)?|[^\W\d][\w$]*(?:(?:\.|::)[\w$]+)*|\$[\w$]+"
_PLACE = re.compile(rf"([^:]+?)(?:::?|#(?=L\d))({_SPOT})(?:\(\))?")
_LINES = re.compile(r"L?(\d+)(?:[-–,]L?(\d+)|:\d+)?")


def split(place: str) -> tuple[str, str]:
    """The file, and the lines or symbol if there are any. `a.py#L3-L9` gives `a.py` and `3-9`."""
    found = _PLACE.fullmatch(place)
    if not found:
        return place, ""
    if lines := line_range(found[2]):
        return found[1], f"{lines[0]}-{lines[1]}"
    return found[1], found[2]


def line_range(spot: str) -> tuple[int, int] | None:
    """None for a symbol."""
    found = _LINES.fullmatch(spot)
    return (int(found[1]), int(found[2] or found[1])) if found else None
