"""Bring a database to this build's schema."""

import re
from collections.abc import Collection
from importlib.resources import files

import asyncpg

from cortex_memory.protocol.errors import CortexError

_LOCK = 0x636F72746578
TABLE_WAIT = "10s"
"""While a migration waits for a table, every other reader of that table waits behind it."""
_LEDGER = """
CREATE TABLE IF NOT EXISTS cortex_migrations (name text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())
"""


def migrations() -> dict[str, str]:
    found = (file for file in files("cortex_memory.migrations").iterdir() if file.name.endswith(".sql"))
    return {file.name: file.read_text(encoding="utf-8") for file in sorted(found, key=lambda f: f.name)}


def created(what: str, names: Collection[str]) -> list[str]:
    """The names of what these migrations create, such as each TABLE, in order."""
    sql = "\n".join(text for name, text in migrations().items() if name in names)
    return re.findall(rf"^CREATE {what} (\w+)", sql, re.MULTILINE)


async def applied(db: asyncpg.Connection) -> list[str]:
    """The migrations that this database has had. One that a newer Cortex wrote is refused."""
    if not await db.fetchval("SELECT to_regclass('cortex_migrations') IS NOT NULL"):
        return []
    names = [row["name"] for row in await db.fetch("SELECT name FROM cortex_migrations ORDER BY name")]
    require_known(names, "database")
    return names


def require_known(names: Collection[str], holder: str) -> None:
    if newer := set(names) - migrations().keys():
        raise CortexError(f"A newer Cortex wrote this {holder} ({max(newer)}). Upgrade Cortex.")


async def lock(db: asyncpg.Connection) -> None:
    """Make other daemons wait to change the schema until the transaction ends."""
    await db.execute("SET LOCAL statement_timeout = 0")
    await db.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)


async def migrate(db: asyncpg.Connection, only: Collection[str] | None = None) -> None:
    """Apply what is missing, all or nothing."""
    async with db.transaction():
        await lock(db)
        await db.execute(
            f"SET LOCAL lock_timeout = '{TABLE_WAIT}'; SET LOCAL idle_in_transaction_session_timeout = '1min'"
        )
        done = await applied(db)
        await _check_server(db)
        try:
            for name, sql in migrations().items():
                if name not in done and (only is None or name in only):
                    await db.execute(f"{_LEDGER};\n{sql}")
                    await db.execute("INSERT INTO cortex_migrations (name) VALUES ($1)", name)
        except asyncpg.LockNotAvailableError:
            raise CortexError(
                f"Cannot apply {name}: another session holds its tables, and nothing was changed. "
                "Let any backup or export end, or stop the other daemons, then start again."
            ) from None
        except asyncpg.SyntaxOrAccessError as error:
            raise CortexError(
                f"Cannot apply {name}: {error.args[0]}. "
                "Give Cortex a database of its own, owned by the role in the DSN."
            ) from None


async def _check_server(db: asyncpg.Connection) -> None:
    major, encoding = db.get_server_version().major, await db.fetchval("SHOW server_encoding")
    if major < 15 or encoding != "UTF8":
        raise CortexError(f"This is Postgres {major} in {encoding}. Use 15 or later, and a database in UTF8.")
    vector = await db.fetchrow("SELECT installed_version FROM pg_available_extensions WHERE name = 'vector'")
    if vector is None:
        raise CortexError("This Postgres lacks pgvector. Install pgvector 0.7 or later on its server.")
    try:
        if not vector["installed_version"]:
            await db.execute("CREATE EXTENSION vector")
    except asyncpg.InsufficientPrivilegeError:
        raise CortexError(
            "The role in the DSN may not create extensions. "
            "Have a superuser run `CREATE EXTENSION vector` in this database."
        ) from None
    if not await db.fetchval("SELECT to_regtype('halfvec') IS NOT NULL"):
        raise CortexError(
            "Cortex needs pgvector 0.7 or later, in a schema on the role's search_path. "
            "Upgrade it on the server, then run `ALTER EXTENSION vector UPDATE`."
        )
