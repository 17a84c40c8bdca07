"""Any number of lines to `POST /import`, in batches."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from cortex_memory.client.api import Api
from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import Deadline
from cortex_memory.protocol.errors import CortexError, TooLarge
from cortex_memory.protocol.wire import LOCAL_TIME, Instant, parse_object

_BATCH_LINES = 1000
_BATCH_BYTES = 4 << 20
MOST_REASONS = 20


@dataclass
class Report:
    stored: int = 0
    masked: int = 0
    refused: int = 0
    reasons: list[str] = field(default_factory=list)  # the first few

    def refuse(self, place: str, reason: object) -> None:
        self.refused += 1
        if len(self.reasons) < MOST_REASONS:
            self.reasons.append(f"{place}: {reason}")


# Where a line came from, as the user would look for it, and the line.
Line = tuple[str, bytes]


def as_line(place: str, fields: object) -> Line:
    return place, json.dumps(fields, ensure_ascii=False).encode(errors="replace")


def upload(client: Api, lines: Iterable[Line], report: Report) -> None:
    for batch in _batches(lines, report):
        reply = client.import_lines(b"\n".join(line for _, line in batch))
        report.stored += reply.stored
        report.masked += reply.masked
        for refusal in reply.refused:
            report.refuse(batch[refusal.line - 1][0], refusal.reason)


def _batches(lines: Iterable[Line], report: Report) -> Iterator[list[Line]]:
    batch: list[Line] = []
    size = 0
    for place, line in lines:
        if len(line) > limits.REQUEST_BYTES:
            report.refuse(place, "It is over the limit of 16 MB. Split it.")
            continue
        if batch and (len(batch) == _BATCH_LINES or size + len(line) > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append((place, line))
        size += len(line)
    if batch:
        yield batch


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
