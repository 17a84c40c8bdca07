"""Background work: enqueued in a write's transaction, leased to one daemon, retried with backoff."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.protocol.redaction import clean

SQL = load_queries(__name__)
INDEXING = ("index", "embed", "cluster", "tune", "compare")  # what `pending` counts
LEASE = timedelta(seconds=15)
POLL_SECONDS = 2
GATHER_SECONDS = 0.02  # lets a burst of writes share one run
MAX_BACKOFF_SECONDS = 30
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    project: Project
    kind: str
    lease: UUID
    asked: int
    position: int  # the project's seq before the write that first asked, until `advance` moves it
    attempts: int

    @property
    def key(self) -> tuple[int, str, UUID]:
        return self.project.id, self.kind, self.lease


# Does one slice of the work, and says whether more is left. Projects take turns between slices.
Handler = Callable[[Services, Job], Awaitable[bool]]


async def enqueue(db: Db, project: Project, kinds: Sequence[str], delay: timedelta = timedelta()) -> None:
    """Ask for jobs. Asking again with a delay puts a job off, so it runs once the project is idle."""
    await db.execute(SQL["enqueue"], project.id, sorted(kinds), project.seq, delay)


async def advance(db: Db, job: Job, position: int) -> None:
    await db.execute(SQL["advance"], *job.key, position)


async def backlog(db: Db, project_id: int) -> tuple[list[str], dict[str, str]]:
    """The kinds of job that are running or ready, and the last error of each job that failed."""
    rows = await db.fetch(SQL["backlog"], project_id)
    busy = sorted(row["kind"] for row in rows if row["ready"])
    return busy, {row["kind"]: row["error"] for row in rows if row["error"]}


async def dismiss_others(services: Services, kinds: Sequence[str]) -> None:
    """Clear away the jobs that this daemon does not take, such as `publish` once Redis is turned off."""
    if services.settings.dsn:
        # Another daemon of this database may take them. Parked, they wait for it and count nowhere.
        await services.pool.execute(SQL["park_others"], kinds)
    else:
        await services.pool.execute(SQL["drop_others"], kinds)


async def work(services: Services, kind: str, handler: Handler) -> None:
    """Run jobs of one kind until cancelled."""
    wake = services.wake[kind]
    while True:
        wake.clear()
        try:
            if await run_next(services, kind, handler):
                continue
        except Exception as error:  # the database is away; the lease runs out and the job comes back
            log.warning("Cannot run %s jobs: %r", kind, error)
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await wake.wait()
        await asyncio.sleep(GATHER_SECONDS)


async def run_next(services: Services, kind: str, handler: Handler) -> bool:
    """Run one slice of the job that has waited longest. False if none is ready."""
    row = await services.pool.fetchrow(SQL["lease"], kind, LEASE)
    if not row:
        return False
    job = Job(Project(*row[:4]), *row[4:])
    wait, failure = 0, None
    renewing = asyncio.create_task(_renew(services.pool, job))
    try:
        more = await handler(services, job)
        if not more and await services.pool.fetchval(SQL["finish"], *job.key, job.asked):
            return True
    except Exception as error:
        wait = min(2 ** min(job.attempts, 10), MAX_BACKOFF_SECONDS)
        failure = clean(str(error) or repr(error))[:500]
        log.warning("The %s job of %s failed; retry in %d s: %s", kind, job.project.name, wait, failure)
    finally:
        renewing.cancel()
    await services.pool.execute(SQL["release"], *job.key, timedelta(seconds=wait), failure)
    return True


async def _renew(db: Db, job: Job) -> None:
    while True:
        await asyncio.sleep(LEASE.total_seconds() / 3)
        try:
            await db.execute(SQL["renew"], *job.key, LEASE)
        except Exception as error:
            log.warning("Cannot renew the lease on a %s job: %r", job.kind, error)
