"""For the commands that open the database themselves instead of calling the daemon."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import asyncpg

from cortex_memory.daemon.postgres import cluster, keeper
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN, connect
from cortex_memory.protocol import presence
from cortex_memory.protocol.errors import CortexError, Invalid
from cortex_memory.protocol.settings import Settings
from cortex_memory.protocol.tokens import is_loopback

T = TypeVar("T")


def require_own(settings: Settings) -> None:
    """Refuse settings under which the command would reach another store than the user's agents do."""
    if not settings.dsn and not is_loopback(settings.server):
        raise Invalid(
            f"The store is at {settings.server}. Run this on that machine, or set CORTEX_DSN to its database."
        )
    last = presence.last(settings.home)
    if not settings.dsn and last and last.store not in (None, presence.EMBEDDED):
        raise Invalid(
            f"Cortex last ran on {last.store}. Set CORTEX_DSN to that, "
            "or run `cortex start` to go back to the embedded store."
        )


def on_store(settings: Settings, work: Callable[[asyncpg.Connection], Awaitable[T]]) -> T:
    """An embedded Postgres that no daemon needs is stopped afterwards."""

    async def run() -> T:
        async with connect(await keeper.store_dsn(settings)) as db:
            return await work(db)

    try:
        return asyncio.run(run())
    except (*DATABASE_DOWN, asyncpg.PostgresError) as error:
        raise CortexError(f"Stopped, with nothing changed: {error}") from None
    finally:
        if not settings.dsn and not presence.is_held(settings.home):
            cluster.stop(settings.home)
