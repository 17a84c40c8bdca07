"""JSON Lines into the write path. One bad line never stops the others."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import asyncpg
from pydantic import ValidationError

from cortex_memory.daemon.features.transfer import tables
from cortex_memory.daemon.features.transfer.exporting import Row
from cortex_memory.daemon.features.transfer.restoring import require_true_citations, restore
from cortex_memory.daemon.store.save import save_all
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import Write, writing
from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import DRAFTS, AnyDraft
from cortex_memory.protocol.errors import CortexError, Invalid, TooLarge
from cortex_memory.protocol.memories import Imported, Memory, Refusal
from cortex_memory.protocol.records import MemoryRecord
from cortex_memory.protocol.wire import explain, masked_fields, parse_object

BATCH = 250  # lines in a transaction: other writers get their turn in between
_ROW_REFUSED = (
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.DataError,
    asyncpg.ProgramLimitExceededError,
    asyncpg.CardinalityViolationError,
)

Item = AnyDraft | Memory | Row


async def import_lines(services: Services, project: str, actor: str, body: bytes) -> Imported:
    if body.count(b"\n") > limits.IMPORT_LINES:
        raise TooLarge(f"The import is over the limit of {limits.IMPORT_LINES} lines. Send it in parts.")
    if not body:
        async with writing(services, project, actor):  # which creates the project, if it is new
            return Imported()
    lines = list(enumerate(body.split(b"\n"), 1))
    run = _Import(services, project, actor, await tables.shapes(services.pool))
    while lines:
        await run.store(await asyncio.to_thread(run.parse, _take(lines)))
    refused = sorted(run.refused, key=lambda refusal: refusal.line)
    return Imported(stored=run.stored, masked=run.masked, refused=refused)


def _take(lines: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    """Remove the next batch: a short one if its lines are long, since all of it is in memory at once."""
    count = size = 0
    while count < min(BATCH, len(lines)) and size < limits.KB * limits.KB:
        size += len(lines[count][1])
        count += 1
    batch, lines[:count] = lines[:count], []
    return batch


@dataclass
class _Import:
    services: Services
    project: str
    actor: str
    shapes: dict[str, tables.Shape]
    stored: int = 0
    masked: int = 0
    refused: list[Refusal] = field(default_factory=list)

    def parse(self, lines: Sequence[tuple[int, bytes]]) -> list[tuple[int, Item]]:
        items = []
        for number, line in lines:
            try:
                if item := parse_line(line, self.shapes):
                    items.append((number, item))
            except CortexError as error:
                self.refused.append(Refusal(line=number, reason=str(error)))
        return items

    async def store(self, items: Sequence[tuple[int, Item]]) -> None:
        """A batch that is refused as a whole is tried again in halves, down to the line at fault."""
        if not items:
            return
        try:
            async with writing(self.services, self.project, self.actor) as write:
                outcomes = await self._apply(write, [item for _, item in items])
        except (CortexError, *_ROW_REFUSED) as error:
            if len(items) > 1:
                await self.store(items[: len(items) // 2])
                await self.store(items[len(items) // 2 :])
                return
            outcomes = [error if isinstance(error, CortexError) else _reworded(error)]
        for (number, item), outcome in zip(items, outcomes, strict=True):
            if isinstance(outcome, CortexError):
                self.refused.append(Refusal(line=number, reason=str(outcome)))
            else:
                self.stored += 1
                self.masked += bool(masked_fields(item.values if isinstance(item, Row) else vars(item)))

    async def _apply(self, write: Write, items: Sequence[Item]) -> list[object]:
        outcomes: list[object] = []
        for _, group in groupby(items, lambda item: isinstance(item, Memory | Row)):
            run = list(group)
            if records := [item for item in run if isinstance(item, Memory | Row)]:
                await require_true_citations(write, [item for item in run if isinstance(item, Memory)])
                await restore(write, records, self.shapes)
                outcomes += records
            else:
                outcomes += await save_all(
                    write, [item for item in run if not isinstance(item, Memory | Row)]
                )
        return outcomes


def parse_line(line: bytes, shapes: dict[str, tables.Shape]) -> Item | None:
    data = parse_object(line)
    if data is None:
        return None
    try:
        if "record" in data:
            return _record(data.pop("record"), data, shapes)
        if "kind" in data:
            return DRAFTS.validate_python(data)
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None
    raise Invalid("kind: missing. Give the kind of memory, such as knowledge, decision or change.")


def _record(record: object, data: dict[str, object], shapes: dict[str, tables.Shape]) -> Memory | Row:
    if record == "memory":
        return MemoryRecord.model_validate(data).memory()
    if not isinstance(record, str) or record not in shapes:
        raise Invalid(f"record: give memory, {', '.join(shapes)}. A newer export needs a newer Cortex.")
    return Row(record, shapes[record].model.model_validate(data).model_dump())


def _reworded(error: Exception) -> Invalid:
    if isinstance(error, asyncpg.ForeignKeyViolationError):
        return Invalid("It refers to something that this project lacks. Import that first.")
    return Invalid(f"The store refused it: {limits.clip(str(error).splitlines()[0], 200)}. Correct the line.")
