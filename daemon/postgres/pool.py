"""The connection pool, and the deadlines and shares that keep one project from stalling another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakValueDictionary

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

# What a query raises when Postgres is down, busy or out of room, rather than the query wrong.
DATABASE_DOWN = (
    OSError,
    asyncpg.ConnectionDoesNotExistError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.LockNotAvailableError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    # The driver's own words for a connection that died between two statements.
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
CONNECT_SECONDS = 10
WAIT_SECONDS = 10  # for a connection, or for a turn to write
CONNECTIONS = 12
PROJECT_CONNECTIONS = 6  # that the requests for one project may hold

SETTINGS = {
    "lock_timeout": "5s",
    "statement_timeout": "60s",
    # A daemon that freezes inside a write keeps its project's lock for this long.
    "idle_in_transaction_session_timeout": "30s",
    # Statistics lag behind: a project imported since the last ANALYZE seems to have one row, and a plan made
    # for that reads the whole project for each memory. So plans are made for any project, and use indexes.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "jit": "off",
}
# A purge, a merge or an export goes through a whole project.
TRANSACTION_SETTINGS = {"statement_timeout": "10min"}

# The project that the current request is for.
borrower: ContextVar[str | None] = ContextVar("borrower", default=None)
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


class Busy(TimeoutError):
    """A wait ran out. It is no `CortexError`, since those say that a request itself is at fault."""


class Pool(asyncpg.Pool):
    """Its connections have `SETTINGS`, and nobody waits for one for long.

    Behind a pooler such as PgBouncer each transaction may get another backend. So nothing stays prepared,
    and every loan of a connection is a transaction that starts with the settings.
    """

    def __init__(self, dsn: str, vector_schema: str, is_pooled: bool) -> None:
        super().__init__(
            dsn,
            min_size=2,  # a search uses two at once
            max_size=CONNECTIONS,
            max_queries=50_000,
            max_inactive_connection_lifetime=300,
            init=partial(_prepare, vector_schema, is_pooled),
            reset=_keep,
            loop=None,
            connection_class=asyncpg.Connection,
            record_class=asyncpg.Record,
            timeout=CONNECT_SECONDS,
            statement_cache_size=0 if is_pooled else 256,
        )
        self.dsn, self._is_pooled = dsn, is_pooled
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator["PoolConnectionProxy"]:  # type: ignore[override]
        """`fetch`, `execute` and the like get their connections here too."""
        async with self._borrow() as db, AsyncExitStack() as stack:
            if self._is_pooled:
                await stack.enter_async_context(db.transaction())
                await db.execute(_statements("SET LOCAL", SETTINGS))
            yield db

    @asynccontextmanager
    async def transaction(self, **options: Any) -> AsyncIterator["PoolConnectionProxy"]:
        settings = SETTINGS | TRANSACTION_SETTINGS if self._is_pooled else TRANSACTION_SETTINGS
        async with self._borrow() as db, db.transaction(**options):
            await db.execute(_statements("SET LOCAL", settings))
            yield db

    @asynccontextmanager
    async def turn(self, project: str) -> AsyncIterator[None]:
        """A daemon's writes to one project queue here, where they hold no connection."""
        async with AsyncExitStack() as stack:
            async with _waiting_for(f"another write to {project} to end"):
                await stack.enter_async_context(self._turns.setdefault(project, asyncio.Lock()))
            yield

    @asynccontextmanager
    async def _borrow(self) -> AsyncIterator["PoolConnectionProxy"]:
        async with AsyncExitStack() as stack:
            async with _waiting_for("a connection to the database"):
                if project := borrower.get():
                    share = self._shares.setdefault(project, asyncio.Semaphore(PROJECT_CONNECTIONS))
                    await stack.enter_async_context(share)
                db = await stack.enter_async_context(super().acquire())
            yield db


@asynccontextmanager
async def _waiting_for(what: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            yield
    except TimeoutError:
        raise Busy(f"Waited {WAIT_SECONDS} s for {what}.") from None


def _statements(command: str, settings: dict[str, str]) -> str:
    return "; ".join(f"{command} {name} = '{value}'" for name, value in settings.items())


@asynccontextmanager
async def open_pool(dsn: str) -> AsyncIterator[Pool]:
    async with connect(dsn) as db:
        await migrate(db)
        vector_schema = await db.fetchval(_VECTOR_SCHEMA)
        # A pooler makes up the pid that it announces.
        is_pooled = db.get_server_pid() != await db.fetchval("SELECT pg_backend_pid()")
    pool = Pool(dsn, vector_schema, is_pooled)
    await pool
    try:
        yield pool
    finally:
        with suppress(*DATABASE_DOWN):  # a timeout is one of these, and drops the connections
            await asyncio.wait_for(pool.close(), 5)


async def _prepare(vector_schema: str, is_pooled: bool, db: asyncpg.Connection) -> None:
    await register_vector(db, schema=vector_schema)
    await db.set_type_codec(
        "jsonb", schema="pg_catalog", encoder=lambda value: to_json(value).decode(), decoder=from_json
    )
    if not is_pooled:
        await db.execute(_statements("SET", SETTINGS))


async def _keep(db: asyncpg.Connection) -> None:
    """The usual reset of a returned connection would undo `SETTINGS`. No other session state is ever set."""
