"""Bring a database to this build's schema."""

from importlib.resources import files

import asyncpg

from cortex_memory.protocol.errors import CortexError

_LOCK = 0x636F72746578
_LEDGER = """
CREATE TABLE IF NOT EXISTS cortex_migrations (name text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now())
"""


def migrations() -> dict[str, str]:
    found = (file for file in files("cortex_memory.migrations").iterdir() if file.name.endswith(".sql"))
    return {file.name: file.read_text(encoding="utf-8") for file in sorted(found, key=lambda f: f.name)}


async def migrate(db: asyncpg.Connection) -> None:
    """Apply what is missing, all or nothing, while other daemons wait."""
    known = migrations()
    async with db.transaction():
        await db.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)
        await db.execute("CREATE EXTENSION IF NOT EXISTS vector")
        await db.execute(_LEDGER)
        applied = {row["name"] for row in await db.fetch("SELECT name FROM cortex_migrations")}
        if newer := applied - known.keys():
            raise CortexError(f"A newer Cortex wrote this database ({max(newer)}). Upgrade Cortex.")
        for name, sql in known.items():
            if name not in applied:
                await db.execute(sql)
                await db.execute("INSERT INTO cortex_migrations (name) VALUES ($1)", name)
