"""Reading a file of JSON Lines, however long."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from cortex_memory.client.transfer.uploading import Line, Report, as_line
from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import Deadline
from cortex_memory.protocol.errors import CortexError, TooLarge
from cortex_memory.protocol.lines import parse_object
from cortex_memory.protocol.wire import LOCAL_TIME, Instant

_TIMES: dict[str, TypeAdapter[Any]] = {
    **dict.fromkeys(("at", "updated_at", "written_at", "valid_to"), TypeAdapter(Instant)),
    "due": TypeAdapter(Deadline),
}


def objects(file: IO[bytes], report: Report) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's object and place. Blank lines and comments are passed over, and the rest refused."""
    number = 0
    while line := file.readline(limits.REQUEST_BYTES + 1):
        number += 1
        try:
            if (found := _object(line, file)) is not None:
                yield f"line {number}", found
        except CortexError as error:
            report.refuse(f"line {number}", error)


def lines(file: IO[bytes], report: Report) -> Iterator[Line]:
    """For `import jsonl`. Times get this machine's zone, and keyless writes an id that makes a rerun safe."""
    seen = Counter[str]()
    for place, fields in objects(file, report):
        if fields.get("kind") != "change" and not any(map(fields.get, ("record", "key", "request_id"))):
            digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:32]
            seen[digest] += 1
            fields["request_id"] = f"import-{digest}-{seen[digest]}"
        for name in fields.keys() & _TIMES.keys():
            with suppress(ValidationError):  # the daemon says what is wrong with it
                fields[name] = _TIMES[name].validate_python(fields[name], context=LOCAL_TIME).isoformat()
        yield as_line(place, fields)


def _object(line: bytes, rest: IO[bytes]) -> dict[str, Any] | None:
    if len(line) > limits.REQUEST_BYTES:
        while line and not line.endswith(b"\n"):
            line = rest.readline(limits.REQUEST_BYTES)
        raise TooLarge("It is over the limit of 16 MB. Put one JSON object on each line.")
    return parse_object(line)
