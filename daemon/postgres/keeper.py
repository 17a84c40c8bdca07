"""Looks after the embedded store: restarts it when it has died, and backs it up."""

import asyncio
import logging

import asyncpg

from cortex_memory.daemon.postgres import backups, cluster, migrate
from cortex_memory.daemon.postgres.pool import connect
from cortex_memory.home.settings import Settings
from cortex_memory.protocol.errors import Unavailable

BACKUP_CHECK_SECONDS = 600
log = logging.getLogger(__name__)


async def store_dsn(settings: Settings) -> str:
    """The outside Postgres, or else the embedded one, which is started if it does not run."""
    return settings.dsn or await asyncio.to_thread(cluster.start, settings.home, settings.cache)


async def back_up_before_migrating(settings: Settings) -> None:
    async with connect(await store_dsn(settings)) as db:
        if migrate.migrations().keys() - await migrate.applied(db):
            try:
                await backups.take(db, settings.home, "before-migration")
            except OSError as error:
                raise Unavailable(
                    f"The store was not upgraded, as it could not be backed up first: {error.strerror}. "
                    f"Make room in {backups.folder(settings.home)}."
                ) from None


async def back_up_daily(settings: Settings) -> None:
    while True:
        try:
            if backups.is_due(settings.home):
                async with connect(await store_dsn(settings)) as db:
                    await backups.take(db, settings.home, "daily")
            backups.prune(settings.home)
        except Exception as error:
            log.warning("The daily backup failed: %r", error)
        await asyncio.sleep(BACKUP_CHECK_SECONDS)


async def keep_alive(settings: Settings, pool: asyncpg.Pool) -> None:
    while True:
        try:
            async with asyncio.timeout(5):
                await pool.execute("SELECT 1")
        except Exception as error:
            log.warning("The embedded Postgres does not answer: %r", error)
            await _restart(settings)
        await asyncio.sleep(1)


async def _restart(settings: Settings) -> None:
    try:
        if (settings.home / "postgres").exists():  # an empty store must never stand in for a removed one
            await store_dsn(settings)
    except Exception as error:
        log.warning("Cannot restart the embedded Postgres: %s", error)
