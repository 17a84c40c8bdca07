"""The audit log, the change feed, and its delivery to Redis: after commit, in order, at least once."""

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import jobs
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.protocol.events import ChangeEvent, Events, channel
from cortex_memory.protocol.teams import Audit, AuditEntry, AuditIn

SQL = load_queries(__name__)
PAGE = 1000


async def after(db: Db, project: Project, seq: int, limit: int = PAGE) -> Events:
    rows = await db.fetch(SQL["after"], project.id, seq, limit + 1)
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


async def audit(db: Db, project: Project, ask: AuditIn) -> Audit:
    before = project.seq + 1 if ask.before is None else ask.before
    rows = await db.fetch(SQL["audit"], project.id, before, ask.actor, ask.memory, ask.limit + 1)
    entries = [AuditEntry(**row) for row in rows[: ask.limit]]
    return Audit(entries=entries, next=entries[-1].seq if len(rows) > ask.limit else None)
