"""The memories nearest to a vector, judged by its signs alone. The ranker then takes their exact cosines.

A small project's signs are all compared. A large one gets an IVFFlat index of its own from the `cluster` job,
so that a search compares about as many at any size, and never loses rows to another project's.
"""

import math
import zlib

from cortex_memory.daemon.postgres.pool import Db, Pool, connect
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search.candidates import MOST_COUNTED, PER_SOURCE, View
from cortex_memory.daemon.search.signals import Meaning
from cortex_memory.daemon.store import jobs
from cortex_memory.daemon.store.services import Services

SQL = load_queries(__name__)
COMPARED = 25_000
LISTS = 400
"""More would not be built within Postgres's default maintenance_work_mem."""
FEWEST_PROBES = 4
BUILD_SECONDS, DROP_SECONDS = 600, 60
"""Both wait for every older transaction, such as a backup's."""


def index_name(project_id: int, model: str) -> str:
    return f"vector_signs_near_{project_id}_{zlib.crc32(model.encode())}"


async def search(
    pool: Pool, view: View, meaning: Meaning, clustered: int | None, limit: int
) -> dict[str, int]:
    """By memory, nearest first, the position of its nearest passage.

    `clustered` is the number of vectors in the project's IVFFlat index, if it has one.
    """
    asked = (*view.arguments, meaning.model, meaning.vector, max(PER_SOURCE, limit))
    rows = []
    if view.scope.facets:  # what they leave may be too rare to turn up among the nearest of all
        rows = await pool.fetch(SQL["with_facets"], *asked, MOST_COUNTED)
    is_narrow = view.scope.is_filtered and view.visible < MOST_COUNTED
    if is_narrow and view.scope.facets:
        return dict(map(tuple, rows))
    if clustered is None or is_narrow:
        return dict(map(tuple, await pool.fetch(SQL["among_newest"], *asked, COMPARED) + rows))
    probes = max(FEWEST_PROBES, math.ceil(LISTS * COMPARED / max(clustered, COMPARED)))
    query = SQL["in_clusters"].format(**_literals(view.project_id, meaning.model, len(meaning.vector)))
    async with pool.transaction() as db:
        await db.execute(f"SET LOCAL ivfflat.probes = {probes}; SET LOCAL enable_sort = off")
        return dict(map(tuple, await db.fetch(query, *asked) + rows))


def _literals(project_id: int, model: str, dimensions: int) -> dict[str, object]:
    """A partial index serves only a query that spells its condition out."""
    return {"project": project_id, "model": "'" + model.replace("'", "''") + "'", "dimensions": dimensions}


async def needs_clusters(db: Db, project_id: int, model: str) -> bool:
    needs: bool = await db.fetchval(
        SQL["needs_clusters"], project_id, index_name(project_id, model), COMPARED
    )
    return needs


async def cluster(services: Services, job: jobs.Job) -> bool:
    """Writes and searches go on while the index is built."""
    if not services.encoder:
        return False
    space, project_id = await services.encoder.space(), job.project.id
    if await needs_clusters(services.pool, project_id, space.id):
        await drop_clusters(services.pool, project_id)  # another model's, or one that was left half built
        literals = _literals(project_id, space.id, space.dimensions)
        async with connect(services.pool.dsn) as db:
            build = SQL["build"].format(name=index_name(project_id, space.id), lists=LISTS, **literals)
            await db.execute(build, timeout=BUILD_SECONDS)
    return False


async def drop_clusters(pool: Pool, project_id: int | None = None) -> None:
    """That project's index, and those of projects that have been deleted."""
    for [name] in await pool.fetch(SQL["to_drop"], project_id):
        async with connect(pool.dsn) as db:  # CONCURRENTLY refuses to run in a transaction
            await db.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}", timeout=DROP_SECONDS)
