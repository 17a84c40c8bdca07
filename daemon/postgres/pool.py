"""The connection pool."""

from typing import TYPE_CHECKING, TypeAlias

import asyncpg
from pgvector.asyncpg import register_vector
from pydantic_core import from_json, to_json

from cortex_memory.daemon.postgres.migrate import migrate

if TYPE_CHECKING:
    from asyncpg.pool import PoolConnectionProxy

# Anything that runs a query.
Db: TypeAlias = "asyncpg.Pool | asyncpg.Connection | PoolConnectionProxy"

# What a query raises when Postgres is down, restarting or out of room, rather than the query wrong.
DATABASE_DOWN = (
    OSError,
    asyncpg.ConnectionDoesNotExistError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
)


async def open_pool(dsn: str) -> asyncpg.Pool:
    db = await asyncpg.connect(dsn)
    try:
        await migrate(db)
    finally:
        await db.close()
    return await asyncpg.create_pool(dsn, min_size=1, max_size=10, init=_prepare, reset=_keep)


async def _prepare(db: asyncpg.Connection) -> None:
    await register_vector(db)
    await db.set_type_codec(
        "jsonb", schema="pg_catalog", encoder=lambda value: to_json(value).decode(), decoder=from_json
    )


async def _keep(db: asyncpg.Connection) -> None:
    """No session state is ever set, so a returned connection needs no reset."""
