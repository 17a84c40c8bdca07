"""The `embed` job: gives passages their vectors, newest first, behind everything that a user waits for."""

import asyncio
import logging
import random

from cortex_memory.daemon.models.encoder import Encoder, Space
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN, Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import nearest, tuning
from cortex_memory.daemon.store import jobs
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services

SQL = load_queries(__name__)
BATCH = 16
IMPORT_WRITES = 200
"""This many writes between two batches mean that an import is running."""
YIELD_SECONDS = 0.5
CENTRING_CHANCE = 0.1
log = logging.getLogger(__name__)


async def embed(services: Services, job: jobs.Job) -> bool:
    if job.project.seq - job.position >= IMPORT_WRITES:
        await jobs.advance(services.pool, job, job.project.seq)
        await asyncio.sleep(YIELD_SECONDS)
        return True
    await services.searches.lull(YIELD_SECONDS)
    encoder = services.encoder
    space = await encoder.space() if encoder else None
    db, project, due = services.pool, job.project, []
    if encoder and space:
        has_more = await _embed_batch(db, encoder, space, project)
        # An import takes long to embed, and is searched meanwhile.
        if not has_more or random.random() < CENTRING_CHANCE:
            await db.execute(SQL["centre"], project.id, space.id)
        if has_more:
            return True
        if await nearest.needs_clusters(db, project.id, space.id):
            due.append("cluster")
    if await tuning.is_due(services, project, space):  # Only now: it weighs vectors too.
        due.append("tune")
    for kind in due:
        await jobs.enqueue(db, project, [kind])
        services.wake[kind].set()
    return False


async def _embed_batch(db: Db, encoder: Encoder, space: Space, project: Project) -> bool:
    """Says whether more may be waiting."""
    rows = await db.fetch(SQL["waiting"], project.id, space.id, BATCH)
    if not rows:
        return False
    ids, positions, texts = zip(*rows, strict=True)
    vectors = await encoder.passages(texts, space)
    literals = [None if vector is None else str(vector.tolist()) for vector in vectors]
    stored: int = await db.fetchval(SQL["store"], project.id, space.id, ids, positions, texts, literals)
    return len(rows) == BATCH or stored < len(rows)


async def backlog(services: Services, project: Project) -> tuple[str | None, int]:
    """The model's name, and how many passages it has yet to see."""
    if not services.encoder:
        return None, 0
    name, space = services.encoder.name, services.encoder.loaded
    # Until the model has loaded its size is unknown, so any NAME/SIZE will do. '0' comes after '/'.
    first, last = (space.id, space.id) if space else (f"{name}/", f"{name}0")
    return name, await services.pool.fetchval(SQL["backlog"], project.id, first, last)


async def resume(services: Services) -> None:
    """Loads the model, then asks for every project that holds another model's vectors, or none."""
    while encoder := services.encoder:
        encoder.resized.clear()
        try:
            for row in await services.pool.fetch(SQL["behind"], (await encoder.space()).id, nearest.COMPARED):
                await jobs.enqueue(services.pool, Project(*row), ["embed"])
            await nearest.drop_clusters(services.pool)
        except (ModelDown, *DATABASE_DOWN) as error:
            log.warning("Cannot embed yet: %s", error)
            await asyncio.sleep(jobs.MAX_BACKOFF_SECONDS)
        else:
            services.wake["embed"].set()
            await encoder.resized.wait()
