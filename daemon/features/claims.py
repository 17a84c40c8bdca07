"""Advisory claims on files, by which agents see each other's work in progress."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.trails import Claim, ClaimIn

SQL = load_queries(__name__)


async def record(db: Db, project_id: int, claim: ClaimIn, now: datetime) -> None:
    """A claim is no memory, so this needs no write lock."""
    releasing = None if claim.minutes else claim.holder
    await db.execute(SQL["release"], project_id, now, releasing, claim.paths)
    if claim.minutes:
        who = (claim.holder, claim.agent, claim.branch, claim.worktree, claim.machine)
        await db.execute(
            SQL["hold"], project_id, claim.paths, *who, now, now + timedelta(minutes=claim.minutes)
        )


async def held(db: Db, project_id: int, paths: Sequence[str], now: datetime, but: str | None) -> list[Claim]:
    """The claims in force on `paths` (on any, if there is none), other than those of the holder `but`."""
    return [Claim(**row) for row in await db.fetch(SQL["held"], project_id, paths, now, but)]
