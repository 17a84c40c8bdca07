"""The stated limits. Sizes are UTF-8 bytes."""

import re
from itertools import islice

from cortex_memory.protocol.errors import Invalid, TooLarge

KB = 1024
MEMORY_BYTES = 256 * KB
QUERY_BYTES = 10 * KB
REQUEST_BYTES = 16 * KB * KB
DIFF_BYTES = 64 * KB
NAME_BYTES = KB  # a path, key, tag or branch: it has to fit in a Postgres index entry
LIST_ITEMS = 10_000
IMPORT_LINES = 100_000
NESTING = 8
JSON_PARTS = 300_000  # strings, commas and opening brackets in one JSON document
REQUESTS_A_MINUTE = 6000  # for each named token

_JSON_PART = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[,\[{]', re.DOTALL)


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def tokens(text: str) -> int:
    """What a text costs against a budget: its bytes / 4, rounded up."""
    return -(-size(text) // 4)


def clip(text: str, limit: int, mark: str = "…") -> str:
    """`text`, or its start and `mark`, in at most `limit` bytes."""
    if size(text) <= limit:
        return text
    return text.encode(errors="replace")[: max(0, limit - size(mark))].decode(errors="ignore") + mark


def require_within(used: int, limit: int, what: str, fix: str) -> None:
    if used > limit:
        named = f"{limit // KB // KB} MB" if limit >= KB * KB else f"{limit // KB} KB"
        raise TooLarge(f"{what} is over the limit of {named} ({limit} bytes). {fix}")


def require_few_parts(document: bytes | bytearray) -> None:
    """Call before parsing: tiny items take thirty times their size in memory."""
    if len(document) <= JSON_PARTS:
        return
    if 0 in document[:4]:  # Python's parser would take it, but the count below would be wrong
        raise Invalid("The JSON is not in UTF-8. Send it in UTF-8.")
    if next(islice(_JSON_PART.finditer(document), JSON_PARTS, None), None):
        raise TooLarge(f"The JSON is over the limit of {JSON_PARTS} strings and items. Send it in parts.")
