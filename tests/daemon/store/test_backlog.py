from cortex_memory.daemon.store import jobs, projects


def test_a_job_that_became_ready_after_the_look_began_counts_as_busy(daemon, cortex):
    cortex.write("knowledge", title="Anything")
    pool = daemon.services.pool

    async def look():
        project = await projects.find(pool, cortex.project)
        async with pool.acquire() as db, db.transaction():
            await db.execute("SELECT now()")
            await jobs.enqueue(pool, project, ["nobody takes this"])
            return await jobs.backlog(db, project.id)

    busy, _ = daemon.run(look())
    assert "nobody takes this" in busy
