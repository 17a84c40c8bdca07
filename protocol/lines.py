"""One line of JSON Lines, read the same way on both sides."""

import json
from typing import Any

from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import Invalid, TooLarge


def parse_object(line: bytes) -> dict[str, Any] | None:
    """None for a blank line or a comment."""
    limits.require_few_parts(line)
    try:
        text = line.decode("utf-8-sig").strip()
        if not text or text.startswith(("#", "//")):
            return None
        found = json.loads(text)
    except RecursionError:
        raise TooLarge(f"The JSON is nested past the limit of {limits.NESTING} levels. Flatten it.") from None
    except ValueError as error:
        raise Invalid(f"Not JSON in UTF-8 ({error}). Put one JSON object on each line, in UTF-8.") from None
    if not isinstance(found, dict):
        raise Invalid("Not a JSON object. Put one object on each line, with no list around them.")
    return found
