"""Finding and changing text in any table. Postgres lists the columns, so a new one is covered unasked."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import asyncpg

from cortex_memory.daemon.features.transfer.tables import DERIVED
from cortex_memory.daemon.postgres import migrate
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.traces import spellings

SQL = load_queries(__name__)
# What is derived follows its memory. A project's name is its address, and a tombstone is a digest.
_PASSED_OVER = {*DERIVED, "projects", "tombstones"}
# Columns that hold only Cortex's own terms and ids: purging "assistant" must leave messages their role.
_NOT_WORDS = {
    *("action", "event", "kind", "label", "origin", "retired", "role", "type"),
    *("memory_id", "settled", "shown", "source", "successor", "superseded_by", "target"),
}


@dataclass(frozen=True)
class Found:
    """A row that holds something sought."""

    table: str
    place: Any  # its ctid, which holds for as long as the row is locked
    key: dict[str, Any]  # its primary key, without the project
    words: dict[str, Any]  # by column
    unique: frozenset[str]  # columns in which no two rows may agree


async def find(
    db: Db, project_id: int, sought: Sequence[str], lock: bool, only: Collection[str] | None = None
) -> list[Found]:
    if not sought:
        return []
    tables = [name for name in only or _tables() if name not in _PASSED_OVER]
    found = []
    for table, group in groupby(await db.fetch(SQL["columns"], tables), lambda column: column["table"]):
        columns = list(group)
        words = [column["name"] for column in columns if column["is_text"]]
        words = [name for name in words if name not in _NOT_WORDS]
        key = [column["name"] for column in columns if column["in_key"]]
        unique = frozenset(column["name"] for column in columns if column["is_unique"])
        query = (
            f"SELECT t.ctid, {_object(key)}, a.words FROM {table} t, "
            f"LATERAL (SELECT {_object(words)} AS words OFFSET 0) a, "
            "LATERAL (SELECT a.words::text AS whole OFFSET 0) b "
            "WHERE t.project_id = $1 "
            "AND EXISTS (SELECT FROM unnest($2::text[]) s (words) WHERE strpos(b.whole, s.words) > 0)"
        )
        if lock:
            query += " FOR UPDATE OF t"
        for place, its_key, its_words in await db.fetch(query, project_id, spellings(sought)):
            # The query saw JSON, in which the names of columns and fields match too.
            if holds(its_words, sought):
                found.append(Found(table, place, its_key, its_words, unique))
    return found


def _tables() -> list[str]:
    return migrate.created("TABLE", migrate.migrations())


def _object(columns: Sequence[str]) -> str:
    pairs = ", ".join(f"'{name}', t.\"{name}\"" for name in columns)
    return f"jsonb_build_object({pairs})"


def strings(value: Any) -> Iterator[str]:
    """Every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def holds(value: Any, sought: Collection[str]) -> bool:
    return any(words in text for text in strings(value) for words in sought)


async def update(db: Db, row: Found, values: dict[str, Any]) -> None:
    changes = ", ".join(f'"{name}" = given."{name}"' for name in values)
    given = f"jsonb_populate_record(NULL::{row.table}, $2) given"
    await db.execute(f"UPDATE {row.table} t SET {changes} FROM {given} WHERE t.ctid = $1", row.place, values)


async def delete(db: Db, row: Found) -> None:
    await db.execute(f"DELETE FROM {row.table} WHERE ctid = $1", row.place)


async def resample(pool: asyncpg.Pool) -> list[str]:
    """Renew the samples of values that the planner keeps in pg_stats. Gives the tables where that failed.

    Analysing a table with no rows leaves its old samples, and only a superuser may delete those.
    """
    stale = []
    for table in _tables():
        if table == "vector_signs":  # it has no words, and a project's index build may hold it for minutes
            continue
        async with pool.acquire() as db, db.transaction():
            await db.execute(f"SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; ANALYZE {table}")
            emptied = [row["oid"] for row in await db.fetch(SQL["emptied"], table)]
            if emptied and await db.fetchval(SQL["may_drop_samples"]):
                await db.execute(SQL["drop_samples"], emptied)
            elif emptied:
                stale.append(table)
    return stale
