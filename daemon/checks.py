"""How the daemon's database, model, Redis and jobs stand."""

import asyncio
import shutil
import time

import asyncpg
from redis import RedisError

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres import backups
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.services import Services
from cortex_memory.protocol.checks import Check, failed, passed
from cortex_memory.protocol.presence import store_name
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.settings import Settings

SQL = load_queries(__name__)
PATIENCE_SECONDS = 10
STUCK_SECONDS = 600
LOW_DISK_MB = 500


async def run(services: Services) -> list[Check]:
    database, model, redis = await asyncio.gather(_database(services), _model(services), _redis(services))
    embedded = [] if services.settings.dsn else [_disk(services.settings)]
    return [*database, *embedded, model, redis]


async def _database(services: Services) -> list[Check]:
    settings = services.settings
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            postgres, vector, megabytes, age = await services.pool.fetchval(SQL["database"])
            jobs = await services.pool.fetch(SQL["jobs"])
    except DATABASE_DOWN as error:
        fix = (
            "Check that Postgres runs there." if settings.dsn else f"Read {settings.home}/logs/postgres.log."
        )
        return [failed("database", clean(f"{store_name(settings.dsn)} does not answer: {error!r}"), fix)]
    found = f"{store_name(settings.dsn)}: Postgres {postgres}, pgvector {vector}, {megabytes:,} MB"
    checks = [passed("database", found), _backlog(jobs), _failures(jobs)]
    return checks if settings.dsn else [*checks, _backups(settings, age)]


def _backlog(jobs: list[asyncpg.Record]) -> Check:
    if stuck := [job["kind"] for job in jobs if job["waited"] > STUCK_SECONDS]:
        return failed(
            "backlog",
            f"No daemon has taken these jobs for over {STUCK_SECONDS // 60} minutes: {', '.join(stuck)}",
            "Start a daemon with the setting that they need, such as CORTEX_REDIS for publish.",
        )
    return passed("backlog", ", ".join(f"{job['count']} {job['kind']}" for job in jobs) or "empty")


def _failures(jobs: list[asyncpg.Record]) -> Check:
    if errors := [f"{job['kind']}: {job['error']}" for job in jobs if job["failing"]]:
        return failed("jobs", "; ".join(errors), "Remove that cause. The jobs are retried by themselves.")
    return passed("jobs", "none is failing")


def _backups(settings: Settings, store_age: float) -> Check:
    newest = backups.listed(settings.home)[-1:]
    age = time.time() - newest[0].stat().st_mtime if newest else store_age
    found = f"the newest is {newest[0]}" if newest else "none yet"
    if age > 2 * backups.DAY:
        return failed("backups", found, "Run `cortex backup`, which names the cause if it fails.")
    return passed("backups", found)


def _disk(settings: Settings) -> Check:
    free = shutil.disk_usage(settings.home).free >> 20
    found = f"{free:,} MB free"
    return (
        failed("disk", found, f"Make room for {settings.home}.")
        if free < LOW_DISK_MB
        else passed("disk", found)
    )


async def _model(services: Services) -> Check:
    if not services.encoder:
        return passed("model", "off: search is by keyword")
    try:
        space = await asyncio.wait_for(services.encoder.space(), PATIENCE_SECONDS)
        await services.encoder.query("Does the model still answer?", space)
    except TimeoutError:
        return failed("model", "still loading", "Wait for its download. Search is by keyword until then.")
    except ModelDown as error:
        return failed("model", clean(str(error)), "Mend that, or choose another with CORTEX_EMBED_MODEL.")
    return passed("model", f"{space.name}, {space.dimensions} dimensions")


async def _redis(services: Services) -> Check:
    if not services.redis:
        return passed("redis", "off")
    try:
        await services.redis.ping()
    except (RedisError, OSError) as error:
        return failed("redis", clean(str(error)), "Start Redis, or correct CORTEX_REDIS. Events wait for it.")
    return passed("redis", "answers")
