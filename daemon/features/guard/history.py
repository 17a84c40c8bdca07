"""The footprints of commits: storing them, and asking which commit took some lines out."""

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import tombstones
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.guard import Culprit, Culprits, Fingerprinted, FootprintsIn, Loss

SQL = load_queries(__name__)


async def progress(db: Db, project_id: int, commits: list[str]) -> Fingerprinted:
    known = {row["sha"]: row["whole"] for row in await db.fetch(SQL["known"], project_id, commits)}
    return Fingerprinted(
        missing=[sha for sha in commits if sha not in known],
        whole=[sha for sha in commits if known.get(sha)],
    )


async def store(write: Write, news: FootprintsIn) -> None:
    """What was purged stays out: a commit, or a text that is part of a path."""
    purged = await tombstones.purged_commits(write, [commit.sha for commit in news.commits])
    scrub = await tombstones.scrubber(write)
    rows = [
        {"sha": commit.sha, "time": commit.time, "lines": commit.lines, **dict(footprint)}
        for commit in news.commits
        if commit.sha not in purged
        for footprint in commit.footprints
        if scrub(footprint.path) == footprint.path
    ]
    await write.db.execute(SQL["insert"], write.project.id, rows, [commit.sha for commit in news.commits])
    if news.whole:
        await write.db.execute(SQL["whole"], write.project.id, news.whole)


async def culprits(db: Db, project_id: int, losses: list[Loss]) -> Culprits:
    found: list[list[Culprit]] = [[] for _ in losses]
    asked = [{"n": n, **dict(loss)} for n, loss in enumerate(losses)]
    for row in await db.fetch(SQL["culprits"], project_id, asked):
        found[row["n"]].append(Culprit(**row))
    return Culprits(culprits=found)
