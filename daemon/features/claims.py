"""Advisory claims on files, by which agents see each other's work in progress."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.trails import Claim, ClaimIn

SQL = load_queries(__name__)


async def record(write: Write, claim: ClaimIn) -> None:
    releasing = None if claim.minutes else claim.holder
    await write.db.execute(SQL["release"], write.project.id, write.now, releasing, claim.paths)
    if claim.minutes:
        until = write.now + timedelta(minutes=claim.minutes)
        who = (claim.holder, claim.agent, claim.branch, claim.worktree)
        await write.db.execute(SQL["hold"], write.project.id, claim.paths, *who, write.now, until)


async def held(db: Db, project_id: int, paths: Sequence[str], now: datetime, but: str | None) -> list[Claim]:
    """The claims in force on `paths` (on any, if there is none), other than those of the holder `but`."""
    return [Claim(**row) for row in await db.fetch(SQL["held"], project_id, paths, now, but)]
