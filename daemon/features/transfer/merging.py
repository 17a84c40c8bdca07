"""One project into another: its export is restored there and it is deleted, in one transaction."""

from dataclasses import replace

import asyncpg

from cortex_memory.daemon.features.transfer import exporting, tables
from cortex_memory.daemon.features.transfer.restoring import restore
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import projects
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import Write, writing
from cortex_memory.protocol.errors import Conflict, Invalid
from cortex_memory.protocol.teams import Merged, MergeIn

SQL = load_queries(__name__)


async def merge(services: Services, name: str, ask: MergeIn, actor: str) -> Merged:
    if name == ask.into:
        raise Invalid("A project cannot be merged into itself. Name another one.")
    source, target = [await projects.existing(services.pool, each) for each in (name, ask.into)]
    [counts] = await services.pool.fetch(SQL["overlap"], source.id, target.id)
    if not ask.preview:
        try:
            async with writing(services, ask.into, actor) as write:
                await _absorb(write, await projects.existing(write.db, name, lock=True))
        except asyncpg.DeadlockDetectedError:
            raise Conflict("Another merge of these projects ran at once. Look at them, then retry.") from None
    return Merged(**counts)


async def _absorb(write: Write, source: projects.Project) -> None:
    await write.db.execute(SQL["move_log"], source.id, write.project.id, write.project.seq)
    write.project = replace(write.project, seq=write.project.seq + source.seq)
    shapes = await tables.shapes(write.db)
    async for batch in exporting.batches(write.db, source.id, personal=True):
        await restore(write, batch, shapes)
    write.log("merged", note=f"from {source.name}")
    await projects.renew(write.db, write.project)
    await projects.delete(write.db, source.name)
