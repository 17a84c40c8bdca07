"""How the daemon's database, model, Redis and jobs stand."""

import asyncio
import shutil
import time
from contextlib import suppress

import asyncpg
from prometheus_client import CollectorRegistry, Gauge
from redis import RedisError

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres import backups
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import embedding, indexing
from cortex_memory.daemon.store import jobs, read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.home.presence import store_name
from cortex_memory.home.settings import Settings
from cortex_memory.protocol.health import Check, failed, passed
from cortex_memory.protocol.memories import SetAside, Status
from cortex_memory.protocol.redaction import clean

SQL = load_queries(__name__)
PATIENCE_SECONDS = 10
STUCK_SECONDS = 600
LOW_DISK_MB = 500


async def run(services: Services, patience: float = PATIENCE_SECONDS) -> list[Check]:
    """`patience` is how many seconds the model and Redis have to answer."""
    database, model, redis = await asyncio.gather(
        _database(services), _model(services, patience), _redis(services, patience)
    )
    embedded = [] if services.settings.dsn else [_disk(services.settings)]
    return [*database, *embedded, model, redis]


async def _database(services: Services) -> list[Check]:
    settings = services.settings
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            postgres, vector, megabytes, age = await services.pool.fetchval(SQL["database"])
            waiting = await services.pool.fetch(SQL["jobs"])
    except DATABASE_DOWN as error:
        fix = (
            "Check that Postgres runs there." if settings.dsn else f"Read {settings.home}/logs/postgres.log."
        )
        return [failed("database", clean(f"{store_name(settings.dsn)} does not answer: {error!r}"), fix)]
    found = f"{store_name(settings.dsn)}: Postgres {postgres}, pgvector {vector}, {megabytes:,} MB"
    checks = [passed("database", found), _backlog(waiting), _failures(waiting)]
    return checks if settings.dsn else [*checks, _backups(settings, age)]


def _backlog(waiting: list[asyncpg.Record]) -> Check:
    if stuck := [job["kind"] for job in waiting if job["waited"] > STUCK_SECONDS]:
        return failed(
            "backlog",
            f"No daemon has taken these jobs for over {STUCK_SECONDS // 60} minutes: {', '.join(stuck)}",
            "Start a daemon with the setting that they need, such as CORTEX_REDIS for publish.",
        )
    return passed("backlog", ", ".join(f"{job['count']} {job['kind']}" for job in waiting) or "empty")


def _failures(waiting: list[asyncpg.Record]) -> Check:
    if errors := [f"{job['kind']}: {job['error']}" for job in waiting if job["failing"]]:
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
    if free < LOW_DISK_MB:
        return failed("disk", found, f"Make room for {settings.home}.")
    return passed("disk", found)


async def _model(services: Services, patience: float) -> Check:
    if not services.encoder:
        return passed("model", "off: search is by keyword")
    try:
        async with asyncio.timeout(patience):
            space = await services.encoder.space()
            await services.encoder.query("Does the model still answer?", space)
    except TimeoutError:
        if not services.encoder.loaded and not services.settings.ollama:
            return failed("model", "still loading", "Wait for its download. Search is by keyword until then.")
        silent = f"{services.encoder.name} gave no answer in {patience} s"
        return failed("model", silent, "It is busy, or it hangs. Search is by keyword until it answers.")
    except ModelDown as error:
        return failed("model", clean(str(error)), "Mend that, or choose another with CORTEX_EMBED_MODEL.")
    return passed("model", f"{space.name}, {space.dimensions} dimensions")


async def _redis(services: Services, patience: float) -> Check:
    if not services.redis:
        return passed("redis", "off")
    try:
        async with asyncio.timeout(patience):
            await services.redis.ping()
    except (RedisError, OSError) as error:
        found = clean(str(error)) or f"no answer in {patience} s"
        return failed("redis", found, "Start Redis, or correct CORTEX_REDIS. Events wait for it.")
    return passed("redis", "answers")


async def is_ready(services: Services) -> bool:
    try:
        async with asyncio.timeout(3):
            await services.pool.execute("SELECT 1")
    except Exception:
        return False
    return True


async def status(services: Services, project: Project) -> Status:
    busy, failing = await jobs.backlog(services.pool, project.id)
    embedder, unembedded = await embedding.backlog(services, project)
    has_chat_model = bool(services.settings.llm_url)
    aside = await services.pool.fetch(SQL["set_aside"], project.id, bool(embedder), has_chat_model)
    return Status(
        memories=await read.count(services.pool, project.id, Filter()),
        pending=sum(kind in jobs.INDEXING for kind in busy),
        busy=busy,
        failing=failing,
        embedder=embedder,
        unembedded=unembedded,
        unindexed=await indexing.backlog(services.pool, project),
        set_aside=[SetAside(**row) for row in aside],
    )


async def gauges(services: Services) -> CollectorRegistry:
    now = CollectorRegistry()
    up = Gauge("cortex_database_up", "Whether the database answers.", registry=now)
    by_column = {
        "count": Gauge("cortex_jobs", "Jobs that wait or run.", ["kind"], registry=now),
        "failing": Gauge("cortex_jobs_failing", "Jobs whose last try failed.", ["kind"], registry=now),
        "waited": Gauge("cortex_jobs_wait_seconds", "The longest wait for a daemon.", ["kind"], registry=now),
    }
    with suppress(*DATABASE_DOWN):
        for job in await asyncio.wait_for(services.pool.fetch(SQL["jobs"]), 3):
            for column, gauge in by_column.items():
                gauge.labels(job["kind"]).set(max(job[column], 0))
        up.set(1)
    return now
