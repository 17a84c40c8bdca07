"""Rebuilds all that search derives from a project's memories."""

from cortex_memory.daemon.search import indexing, nearest
from cortex_memory.daemon.store import passages, read
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import writing

BATCH = 250
_FORGET_TUNING = "UPDATE recall_state SET tuned_on = 0, tune_after = 0 WHERE project_id = $1"
_DROP_PASSAGES = "DELETE FROM passages WHERE project_id = $1 AND memory_id = ANY($2)"


async def reindex(services: Services, project: Project, actor: str) -> int:
    """In batches, so that writes go on meanwhile and every memory stays findable by keyword."""
    if not project.id:
        return 0
    await nearest.drop_clusters(services.pool, project.id)
    done, last = 0, ""
    while True:
        async with writing(services, project.name, actor) as write:
            memories = await read.find(write.db, project.id, Filter(ids_after=last), Order.ID, BATCH)
            if not memories:
                await write.db.execute(_FORGET_TUNING, project.id)
                await indexing.forget(write)
                return done
            ids = [memory.id for memory in memories]
            await write.db.execute(_DROP_PASSAGES, project.id, ids)
            await passages.replace(write.db, project.id, memories)
            write.to_index.update(ids)
            write.jobs.add("embed")
        done, last = done + len(ids), ids[-1]
