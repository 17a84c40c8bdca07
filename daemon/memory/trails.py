"""What ties memories to commits and paths, and how those ties follow what git did."""

from collections import defaultdict

from cortex_memory.daemon.memory import read
from cortex_memory.daemon.memory.write import Write
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.trails import FollowIn, Move, Trail, Trails, TrailsIn

SQL = load_queries(__name__)


async def unknown(db: Db, project_id: int, commits: list[str]) -> list[str]:
    """Those of `commits` that no memory stands for, in the same order."""
    known = {row["value"] for row in await db.fetch(SQL["known"], project_id, commits)}
    return [sha for sha in commits if sha not in known]


async def find(db: Db, project_id: int, ask: TrailsIn) -> Trails:
    anchored = [
        row["memory_id"] for row in await db.fetch(SQL["anchored"], project_id, ask.commits, ask.marks)
    ]
    clauses = "m.id = ANY($2) AND (m.id = ANY($3) OR m.retired IS NULL AND NOT ($4 AND m.origin = 'import'))"
    values = (ask.ids + anchored, ask.ids, ask.reasoned)
    memories = await read.select(db, project_id, clauses, *values, diff=bool(ask.ids))
    anchors: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for row in await db.fetch(SQL["anchors"], project_id, [memory.id for memory in memories]):
        anchors[row["memory_id"], row["type"]][row["value"]] = row["detail"]
    trails = [
        Trail(
            memory=memory,
            commits=sorted(anchors[memory.id, "commit"], key=lambda sha: sha != memory.sha),
            marks=list(anchors[memory.id, "patch"]),
            blobs=anchors[memory.id, "path"],
            symbols=list(anchors[memory.id, "symbol"]),
        )
        for memory in memories
    ]
    paths = [path for memory in memories if memory.id in ask.ids for path in memory.paths]
    renames = await db.fetch(SQL["later_names"], project_id, paths) if paths else []
    return Trails(trails=trails, renames=[(row["alias"], row["value"]) for row in renames])


async def follow(write: Write, news: FollowIn) -> None:
    for move in news.moves:
        for memory in await read.select(
            write.db, write.project.id, "m.id = $2 AND m.retired IS NULL", move.id
        ):
            await _move(write, memory, move)
    if news.renames:
        added = await write.db.fetch(SQL["renames"], write.project.id, *zip(*news.renames, strict=True))
        if added:
            write.log("renamed", note=f"{len(added)} paths")
    if news.reverts:
        await write.db.execute(SQL["reverts"], write.project.id, *zip(*news.reverts, strict=True))


async def _move(write: Write, memory: Memory, move: Move) -> None:
    await write.anchor((memory.id, "commit", sha, None) for sha in move.commits)
    await write.anchor((memory.id, "patch", mark, None) for mark in move.marks)
    if move.commits:
        write.log("followed", memory.id, " ".join(move.commits))
    clauses = "m.kind = 'change' AND m.key = ANY($2) AND m.id <> $3 AND m.superseded_by IS NULL"
    taken = set()
    for other in await read.select(write.db, write.project.id, clauses, [*move.commits, move.sha], memory.id):
        # A new commit may have been imported before anyone saw that it was an old one rewritten.
        if other.origin == "import" and (memory.origin != "import" or other.title == memory.title):
            await write.amend(
                other, "superseded", retired="superseded", superseded_by=memory.id, valid_to=write.now
            )
        else:
            taken.add(other.key)
    if move.sha and memory.sha and move.sha not in {memory.sha, *taken}:
        await write.anchor([(memory.id, "commit", memory.sha, "former key")])
        facts = {"paths": move.files or memory.paths, "diff": move.diff or None}
        await write.amend(memory, "rewritten", f"was {memory.sha}", key=move.sha, sha=move.sha, **facts)
