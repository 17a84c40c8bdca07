"""One project into another: its export is restored there and it is deleted, in one transaction."""

from dataclasses import replace

import asyncpg

from cortex_memory.daemon.features.transfer import exporting, renumbering, tables
from cortex_memory.daemon.features.transfer.restoring import WasPurged, restore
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
    moved = (await renumbering.plan(services.pool, source.id, target.id)).moved
    if not ask.preview:
        try:
            async with writing(services, ask.into, actor) as write:
                await _absorb(write, await projects.existing(write.db, name, lock=True))
        except asyncpg.DeadlockDetectedError:
            raise Conflict("Another merge of these projects ran at once. Look at them, then retry.") from None
        except WasPurged as found:
            what = " ".join(found.ids) or "--text TEXT"
            raise Conflict(
                f"Nothing was merged: {name} holds something that was purged from {ask.into}. "
                f"Purge it there too, with `cortex purge {what} --project {name}`, then merge."
            ) from None
    return Merged(**counts, renumbered=moved)


async def _absorb(write: Write, source: projects.Project) -> None:
    await write.db.execute(SQL["move_log"], source.id, write.project.id, write.project.seq)
    write.project = replace(write.project, seq=write.project.seq + source.seq)
    shapes = await tables.shapes(write.db)
    numbers = await renumbering.plan(write.db, source.id, write.project.id)
    async for batch in exporting.batches(write.db, source.id, personal=True):
        await restore(write, [item for item in map(numbers.apply, batch) if item], shapes)
    write.log("merged", note=f"from {source.name}")
    await projects.renew(write.db, write.project)
    await projects.delete(write.db, source.name)
