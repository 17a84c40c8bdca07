"""The connection pool."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import asyncpg
from pgvector.asyncpg import register_vector
from pydantic_core import from_json, to_json

from cortex_memory.daemon.postgres.migrate import migrate
from cortex_memory.home.presence import store_name
from cortex_memory.protocol.errors import Invalid, Unavailable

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
    # The driver's own words for a connection that died between two statements.
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
CONNECT_SECONDS = 10
_VECTOR_SCHEMA = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"


@asynccontextmanager
async def connect(dsn: str) -> AsyncIterator[asyncpg.Connection]:
    """One plain connection, or an error that says why there is none."""
    try:
        db = await asyncpg.connect(dsn, timeout=CONNECT_SECONDS, statement_cache_size=0)
    except ValueError:  # its message may quote the password
        raise Invalid(
            "The DSN cannot be read. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "and percent-encode marks such as @ and / in the password."
        ) from None
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise Unavailable(
            f"Cannot open {store_name(dsn)}: {str(error) or 'no answer'}. "
            "Check that Postgres runs there, and the DSN."
        ) from None
    try:
        yield db
    finally:
        db.terminate()


@asynccontextmanager
async def open_pool(dsn: str) -> AsyncIterator[asyncpg.Pool]:
    async with connect(dsn) as db:
        await migrate(db)
        vector_schema = await db.fetchval(_VECTOR_SCHEMA)
        # A pooler such as PgBouncer makes up the pid that it announces. Behind one, each transaction may
        # get another backend, so no statement can stay prepared.
        direct = db.get_server_pid() == await db.fetchval("SELECT pg_backend_pid()")
    pool = await asyncpg.create_pool(
        dsn,
        min_size=1,
        max_size=10,
        init=partial(_prepare, vector_schema),
        reset=_keep,
        timeout=CONNECT_SECONDS,
        statement_cache_size=256 if direct else 0,
    )
    try:
        yield pool
    finally:
        with suppress(*DATABASE_DOWN):  # a timeout is one of these, and drops the connections
            await asyncio.wait_for(pool.close(), 5)


async def _prepare(vector_schema: str, db: asyncpg.Connection) -> None:
    await register_vector(db, schema=vector_schema)
    await db.set_type_codec(
        "jsonb", schema="pg_catalog", encoder=lambda value: to_json(value).decode(), decoder=from_json
    )


async def _keep(db: asyncpg.Connection) -> None:
    """No session state is ever set, so a returned connection needs no reset."""
