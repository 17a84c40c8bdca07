"""Looks after the embedded store while the daemon runs."""

import asyncio
import logging

import asyncpg

from cortex_memory.daemon.postgres import cluster
from cortex_memory.protocol.settings import Settings

log = logging.getLogger(__name__)


async def prepare(settings: Settings) -> None:
    await asyncio.to_thread(cluster.start, settings.home, settings.cache)


async def keep(settings: Settings, pool: asyncpg.Pool) -> None:
    """Start Postgres again whenever it has died."""
    while (settings.home / "postgres").exists():
        try:
            if not await _answers(pool):
                await asyncio.to_thread(cluster.start, settings.home, settings.cache)
        except Exception as error:
            log.warning("Cannot restart the embedded Postgres: %s", error)
        await asyncio.sleep(1)


async def _answers(pool: asyncpg.Pool) -> bool:
    try:
        async with asyncio.timeout(5):
            await pool.execute("SELECT 1")
    except Exception as error:
        log.warning("The embedded Postgres does not answer: %r", error)
        return False
    return True
