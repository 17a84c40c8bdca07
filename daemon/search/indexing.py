"""The `index` job: fills in the index of a store from an earlier release, and counts terms behind the writes.

No write waits for the counts. A search counts its rare terms itself, so they need only tell rare from common.
"""

from collections.abc import Sequence
from contextlib import suppress

from asyncpg import ForeignKeyViolationError, LockNotAvailableError

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import index_rows, jobs
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import Write

SQL = load_queries(__name__)
FILLED = 500
COUNTED = 2000
"""Memories in one transaction."""
FILLED_FOR_A_SEARCH = 300
SCANNED_FOR_A_SEARCH = 60_000
TERMS_FOR_A_SEARCH = 10


async def index(services: Services, job: jobs.Job) -> bool:
    project = job.project
    await services.pool.execute(SQL["begin"], project.id)
    # For a nearly empty table any index will do, and Postgres keeps that plan until the table is analysed.
    if outgrown := await services.pool.fetchval(SQL["outgrown"]):
        await services.pool.execute(f"ANALYZE (SKIP_LOCKED) {outgrown}")
    if await services.pool.fetchval(SQL["unfilled"], project.id):
        await _fill(services, project)
        return True
    async with services.pool.transaction() as db:
        # A purge takes this lock too, so what it removes is not counted after it.
        state = await db.fetchrow(SQL["lock_counts"], project.id)
        if not state:  # the project has been deleted
            return False
        if await db.fetchval(SQL["count"], project.id, state["counted_to"], COUNTED) == COUNTED:
            return True
        # Each memory is counted once, in its first wording. So after many revisions, start again.
        if project.seq - state["count_began"] > 2 * (state["counted"] + COUNTED):
            await _forget_counts(db, project)
            return True
    await services.pool.execute(SQL["merge_pending_list"])
    return False


async def _fill(services: Services, project: Project) -> None:
    """With the write lock, so that no row is made from a memory that is being revised."""
    async with services.pool.turn(project.name), services.pool.transaction() as db:
        await db.execute(SQL["lock_project"], project.id)
        ids = await db.fetchval(SQL["fill"], project.id, FILLED)
        await index_rows.refresh(db, project.id, ids)
        if len(ids) < FILLED:  # what follows from the vectors had to wait for this
            await jobs.enqueue(db, project, ["embed"])


async def fill_for(
    services: Services, project: Project, terms: Sequence[str], paths: Sequence[str], named: Sequence[str]
) -> None:
    """While the index is being filled, a search first finds its likely answers by a scan, and fills those."""
    longest = sorted(set(terms), key=len, reverse=True)[:TERMS_FOR_A_SEARCH]
    asked = (
        project.id,
        longest,
        named,
        SCANNED_FOR_A_SEARCH,
        FILLED_FOR_A_SEARCH,
        paths[:TERMS_FOR_A_SEARCH],
    )
    if ids := await services.pool.fetchval(SQL["likely"], *asked):
        # If a write holds one of them, or has just deleted it, the search answers from what is there.
        with suppress(LockNotAvailableError, ForeignKeyViolationError):
            async with services.pool.transaction() as db:
                await db.execute("SET LOCAL lock_timeout = '500ms'")
                await index_rows.add_missing(db, project.id, ids)


async def backlog(db: Db, project: Project) -> int:
    """How many memories the filling has yet to reach."""
    waiting: int = await db.fetchval(SQL["backlog"], project.id)
    return waiting


async def forget(write: Write) -> None:
    """Drop what is derived from all of a project's memories together. Jobs work it out again."""
    await _forget_counts(write.db, write.project)
    await write.db.execute(SQL["forget_centre"], write.project.id)
    write.jobs.update(["index", "embed"])


async def _forget_counts(db: Db, project: Project) -> None:
    # Two statements: the first waits for a count that is under way, and the second then sees its rows.
    await db.execute(SQL["restart_counts"], project.id, project.seq)
    await db.execute(SQL["drop_counts"], project.id)
