"""Use strengthens a memory and neglect fades it. Uses are stored; their effect is worked out when read."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from cortex_memory.daemon.postgres.pool import Db

HALF_LIFE = timedelta(days=30)
HELPFUL = 3
"""How many openings a `helpful` mark is worth."""
GRACE = timedelta(days=90)
"""How long a memory may lie unused before it starts to fade."""

# When it was used, and whether it helped.
Use = tuple[datetime, bool]

_RECORD = """
INSERT INTO uses SELECT $1, id, date_trunc('hour', $3::timestamptz, 'UTC'), $4, $5
FROM memories WHERE project_id = $1 AND id = $2
ON CONFLICT (project_id, memory_id, hour, reader) DO UPDATE SET helpful = uses.helpful OR excluded.helpful
"""
_USES = "SELECT hour, helpful FROM uses WHERE project_id = $1 AND memory_id = $2"


async def record(db: Db, project_id: int, memory_id: str, reader: str, helpful: bool, now: datetime) -> float:
    """Gives the memory's activation."""
    await db.execute(_RECORD, project_id, memory_id, now, reader, helpful)
    return activation(
        [(row["hour"], row["helpful"]) for row in await db.fetch(_USES, project_id, memory_id)], now
    )


def activation(uses: Iterable[Use], now: datetime) -> float:
    """From 0 towards 1, however often it is used."""
    total = sum(
        (HELPFUL if helped else 1) * 0.5 ** ((now - at) / HALF_LIFE) for at, helped in uses if at <= now
    )
    return float(total / (total + HELPFUL))


def neglect(touched: datetime, now: datetime) -> float:
    """From 0 towards 1, by the time since a memory was last written or used."""
    return float(1 - 0.5 ** max((now - touched) / GRACE - 1, 0))
