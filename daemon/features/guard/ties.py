"""What ties memories to lines. Only a client can tell where those lines are now."""

from collections import defaultdict
from collections.abc import Sequence

from asyncpg import Record

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.guard import Revert, Tie, Ties
from cortex_memory.protocol.memories import revert_reason

SQL = load_queries(__name__)


async def of(db: Db, project_id: int, ids: Sequence[str], only: Sequence[str] | None = None) -> Ties:
    """Memories that are about no code have none. With `only`, the footprints in other files are left out."""
    if not ids:
        return Ties()
    rows = await db.fetch(SQL["ties"], project_id, ids, only)
    renames = {tuple(pair) for row in rows for pair in row["renames"]}
    return Ties(ties=[_tie(row) for row in rows], renames=sorted(renames))


def _tie(row: Record) -> Tie:
    anchors: dict[str, dict[str, str]] = defaultdict(dict)
    for type, value, detail in row["anchors"]:
        anchors[type][value] = detail or ""
    revert = None
    if told := row["revert"]:
        reason = revert_reason(told["body"]) or told["title"]
        revert = Revert(sha=told["sha"], reason=reason, footprints=told["footprints"])
    return Tie(
        **{name: row[name] for name in ("id", "kind", "branch", "session", "written_at", "paths", "words")},
        commits=sorted(anchors["commit"], key=lambda sha: sha != row["sha"]),
        fingerprinted=row["fingerprinted"],
        footprints=row["footprints"],
        revert=revert,
        places=anchors["lines"],
        blobs=anchors["path"],
        symbols=list(anchors["symbol"]),
    )
