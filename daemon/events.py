"""The change feed, and its delivery to Redis: after commit, in order, at least once."""

from cortex_memory.daemon import jobs
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.projects import Project
from cortex_memory.daemon.services import Services
from cortex_memory.protocol.events import ChangeEvent, Events, channel

PAGE = 1000
_AFTER = """
SELECT seq, memory_id, change FROM events
WHERE project_id = $1 AND seq > $2 AND change IS NOT NULL ORDER BY seq LIMIT $3
"""


async def after(db: Db, project: Project, seq: int, limit: int = PAGE) -> Events:
    rows = await db.fetch(_AFTER, project.id, seq, limit + 1)
    events = [
        ChangeEvent(seq=row["seq"], project=project.name, id=row["memory_id"], **row["change"])
        for row in rows[:limit]
    ]
    return Events(events=events, more=len(rows) > limit, head=project.seq)


async def publish(services: Services, job: jobs.Job) -> bool:
    assert services.redis, "only a daemon with Redis takes this job"
    page = await after(services.pool, job.project, job.position)
    if page.events:
        async with services.redis.pipeline(transaction=False) as pipeline:
            for event in page.events:
                pipeline.publish(channel(event.project), event.model_dump_json())
            await pipeline.execute()
        await jobs.advance(services.pool, job, page.events[-1].seq)
    return page.more
