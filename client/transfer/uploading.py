"""Any number of lines to `POST /import`, in batches."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cortex_memory.client.api import Cortex
from cortex_memory.protocol import limits

_BATCH_LINES = 1000
_BATCH_BYTES = 4 << 20
MOST_REASONS = 20


@dataclass
class Report:
    stored: int = 0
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


def upload(client: Cortex, lines: Iterable[Line], report: Report) -> None:
    for batch in _batches(lines, report):
        reply = client.import_lines(b"\n".join(line for _, line in batch))
        report.stored += reply.stored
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
