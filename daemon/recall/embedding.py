"""The `embed` job: gives passages their vectors, newest first, behind everything that a user waits for."""

import asyncio
from contextlib import suppress

from cortex_memory.daemon import jobs
from cortex_memory.daemon.models.encoder import Encoder
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.projects import Project
from cortex_memory.daemon.services import Services

SQL = load_queries(__name__)
BATCH = 16
IMPORT_WRITES = 200
"""This many writes between two batches mean that an import is running."""
YIELD_SECONDS = 0.5


async def embed(services: Services, job: jobs.Job) -> bool:
    if job.project.seq - job.position >= IMPORT_WRITES:
        await jobs.advance(services.pool, job, job.project.seq)
        await asyncio.sleep(YIELD_SECONDS)
        return True
    await services.searches.lull(YIELD_SECONDS)
    return bool(services.encoder and await _embed_batch(services.pool, services.encoder, job.project))


async def _embed_batch(db: Db, encoder: Encoder, project: Project) -> bool:
    """Says whether more may be waiting."""
    space = await encoder.space()
    rows = await db.fetch(SQL["waiting"], project.id, space.id, BATCH)
    if not rows:
        return False
    ids, positions, texts = zip(*rows, strict=True)
    vectors = await encoder.passages(texts, space)
    literals = [None if vector is None else str(vector.tolist()) for vector in vectors]
    stored = await db.fetch(SQL["store"], project.id, space.id, ids, positions, texts, literals)
    return len(rows) == BATCH or len(stored) < len(rows)


async def resume(services: Services) -> None:
    """At start: load the model, and ask for every project that holds another model's vectors, or none."""
    if services.encoder:
        model = ""
        with suppress(ModelDown):  # Then all are asked for, and the jobs wait for the model.
            model = (await services.encoder.space()).id
        for row in await services.pool.fetch(SQL["behind"], model or "?"):
            await jobs.enqueue(services.pool, Project(*row), ["embed"])
        services.wake["embed"].set()
