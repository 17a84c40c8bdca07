"""A whole store in one zip file: each table as COPY text, and the migrations that shaped them.

Unlike pg_dump's output it holds no SQL, and it loads into any Postgres that Cortex runs on, older or newer.
"""

import os
import tempfile
import zipfile
import zlib
from pathlib import Path

import asyncpg
from pydantic import BaseModel, ValidationError

from cortex_memory.daemon.postgres import migrate
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.errors import Invalid

SQL = load_queries(__name__)
MANIFEST = "cortex-backup.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError)
_BAD_ROWS = (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError, asyncpg.UndefinedColumnError)


class Manifest(BaseModel):
    migrations: list[str]
    columns: dict[str, list[str]]  # by table
    memories: int | None = None  # how many the file holds. The first release did not say


async def count_memories(db: asyncpg.Connection) -> int:
    count: int = await db.fetchval("SELECT count(*) FROM memories") if await migrate.applied(db) else 0
    return count


async def is_empty(db: asyncpg.Connection) -> bool:
    return not await migrate.applied(db) or not await db.fetchval("SELECT EXISTS (SELECT FROM projects)")


async def dump(db: asyncpg.Connection, path: Path) -> None:
    """Write one consistent snapshot while writers go on. The file appears whole or not at all."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                await _copy_out(db, archive)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


async def _copy_out(db: asyncpg.Connection, archive: zipfile.ZipFile) -> None:
    async with db.transaction(isolation="repeatable_read", readonly=True):
        await db.execute("SET LOCAL statement_timeout = 0; SET LOCAL datestyle = 'ISO'")
        manifest = Manifest(migrations=await migrate.applied(db), columns={})
        manifest.memories = await count_memories(db)
        for table in migrate.created("TABLE", manifest.migrations):
            columns = manifest.columns[table] = await db.fetchval(SQL["stored_columns"], table)
            with archive.open(table, "w", force_zip64=True) as rows:
                await db.copy_from_table(table, columns=columns, output=rows)  # type: ignore[arg-type]
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))


def check(path: Path) -> Manifest:
    """Read the whole file, so that a damaged one is refused before anything is touched."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(MANIFEST).file_size > 1 << 20 or archive.testzip():
                raise zipfile.BadZipFile
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            migrate.require_known(manifest.migrations, "backup")
            tables = {*migrate.created("TABLE", manifest.migrations)}
            if not tables or not tables <= manifest.columns.keys() & archive.namelist():
                raise zipfile.BadZipFile
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}. Give a file from `cortex backup`.") from None
    except _DAMAGE:
        raise Invalid(
            f"{path} is damaged, or is not from `cortex backup`. Give another. "
            "For a file from `cortex export`, use `cortex import jsonl`."
        ) from None
    return manifest


async def load(db: asyncpg.Connection, path: Path) -> None:
    """Replace the store with the file's, brought to this build's schema, in one transaction."""
    manifest = check(path)
    async with db.transaction():
        await migrate.lock(db)
        counters = await _clear(db)
        await migrate.migrate(db, only=manifest.migrations)
        try:
            await _copy_in(db, path, manifest)
        except _BAD_ROWS as error:
            raise Invalid(f"{path} does not fit its schema: {error.args[0]}. Nothing was changed.") from None
        await migrate.migrate(db)
        await db.executemany(SQL["keep_counting"], map(tuple, counters))


async def _clear(db: asyncpg.Connection) -> list[asyncpg.Record]:
    """Drop what the migrations made, and nothing else. Returns the counters that projects had."""
    if not (applied := await migrate.applied(db)):
        return []
    counters = await db.fetch(SQL["counters"])
    await db.execute(f"DROP TABLE cortex_migrations, {', '.join(migrate.created('TABLE', applied))}")
    for function in migrate.created("FUNCTION", applied):
        await db.execute(f"DROP FUNCTION {function}")
    return counters


async def _copy_in(db: asyncpg.Connection, path: Path, manifest: Manifest) -> None:
    with zipfile.ZipFile(path) as archive:
        for table in migrate.created("TABLE", manifest.migrations):
            with archive.open(table) as rows:
                await db.copy_to_table(table, columns=manifest.columns[table], source=rows)  # type: ignore[arg-type]
            for column, sequence in await db.fetch(SQL["sequences"], table):
                await db.execute(f"SELECT setval($1::text, max({column})) FROM {table}", sequence)
            await db.execute(f"ANALYZE {table}")
