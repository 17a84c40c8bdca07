"""Rebuilds all that search derives from a project's memories."""

from cortex_memory.daemon.store import passages, read
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import writing

BATCH = 250


async def reindex(services: Services, project: Project, actor: str) -> int:
    """In batches, so that writes go on meanwhile and every memory stays findable by keyword."""
    done, last = 0, ""
    while project.id:
        async with writing(services, project.name, actor) as write:
            memories = await read.find(write.db, project.id, Filter(ids_after=last), Order.ID, BATCH)
            if not memories:
                await write.db.execute(
                    "UPDATE projects SET epoch = epoch + 1 WHERE project_id = $1", project.id
                )
                await write.db.execute(
                    "UPDATE recall_state SET tuned_on = 0 WHERE project_id = $1", project.id
                )
                write.jobs.add("embed")
                break
            ids = [memory.id for memory in memories]
            await write.db.execute(
                "DELETE FROM passages WHERE project_id = $1 AND memory_id = ANY($2)", project.id, ids
            )
            await passages.replace(write.db, project.id, memories)
            write.jobs.add("embed")
        done, last = done + len(ids), ids[-1]
    return done
