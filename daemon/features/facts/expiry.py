"""The `expire` job: ends a fact once the one that follows it, which was dated ahead, comes true."""

from datetime import timedelta

from cortex_memory.daemon.store import jobs, read
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import writing

_DUE_TO_END = """
SELECT id FROM memories WHERE project_id = $1 AND kind = 'fact' AND retired IS NULL AND valid_to IS NOT NULL
"""


async def expire(services: Services, job: jobs.Job) -> bool:
    async with writing(services, job.project.name, "cortex") as write:
        facts = await read.by_query(write.db, _DUE_TO_END, write.project.id)
        await write.update_ends(facts)
        waits = [fact.valid_to - write.now for fact in facts if fact.valid_to]
        if ahead := [wait for wait in waits if wait > timedelta()]:
            await jobs.enqueue(write.db, write.project, ["expire"], min(ahead))
    return False
