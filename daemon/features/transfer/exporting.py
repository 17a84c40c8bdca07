"""A project as records, and those as JSON Lines."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from typing import IO, Any, NamedTuple

import asyncpg
from pydantic_core import to_json

from cortex_memory.daemon.features.transfer import tables
from cortex_memory.daemon.postgres.pool import Db, Pool
from cortex_memory.daemon.store import read
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.records import as_record

BATCH = 250
_MEMORIES = f"""
SELECT {read.COLUMNS}, m.diff FROM memories m WHERE m.project_id = $1 ORDER BY m.at, m.first_seq, m.id
"""


class Row(NamedTuple):
    """A row of a carried table, without its project."""

    record: str
    values: dict[str, Any]


async def batches(db: Db, project_id: int, personal: bool) -> AsyncIterator[Sequence[Memory | Row]]:
    """All that a project holds, each row after those that it refers to. Call in a transaction."""
    assert not isinstance(db, asyncpg.Pool)
    cursor = await db.cursor(_MEMORIES, project_id)
    while rows := await cursor.fetch(BATCH):
        yield [read.from_row(row) for row in rows]
    for record, shape in (await tables.shapes(db)).items():
        cursor = await db.cursor(shape.select, project_id, personal)
        while rows := await cursor.fetch(BATCH):
            yield [Row(record, dict(row)) for row in rows]


async def snapshot(pool: Pool, project_id: int, personal: bool) -> IO[bytes]:
    """The lines in a nameless file: a slow reader then holds no connection, and a failure sends no half."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        async with pool.transaction(isolation="repeatable_read", readonly=True) as db:
            async for batch in batches(db, project_id, personal):
                await asyncio.to_thread(file.writelines, map(_line, batch))
    except BaseException:
        file.close()
        raise
    return file


def _line(item: Memory | Row) -> bytes:
    record, values = ("memory", as_record(item)) if isinstance(item, Memory) else item
    return to_json({"record": record} | {k: v for k, v in values.items() if v is not None}) + b"\n"
