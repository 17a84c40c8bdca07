"""What ties memories to commits and paths, and how those ties follow what git did."""

from collections import defaultdict

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read, tombstones
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.memories import NOT_IMPORTED, Memory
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
    memories = await read.by_ids(db, project_id, list(dict.fromkeys(ask.ids)), diff=True)
    if others := set(anchored).difference(ask.ids):
        origins = NOT_IMPORTED if ask.reasoned else None
        memories += await read.find(db, project_id, Filter(ids=others, live=True, origins=origins))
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
        for memory in await read.items(db, project_id, memories)
    ]
    paths = [path for memory in memories if memory.id in ask.ids for path in memory.paths]
    renames = await db.fetch(SQL["later_names"], project_id, paths) if paths else []
    return Trails(trails=trails, renames=[(row["alias"], row["value"]) for row in renames])


async def follow(write: Write, news: FollowIn) -> None:
    for move in news.moves:
        for memory in await read.find(write.db, write.project.id, Filter(ids=[move.id], live=True)):
            await _move(write, memory, move)
    scrub = await tombstones.scrubber(write, typed_only=True)
    if renames := [pair for pair in news.renames if not scrub.finds(list(pair))]:
        added = await write.db.fetch(SQL["renames"], write.project.id, *zip(*renames, strict=True))
        if added:
            write.log("renamed", note=f"{len(added)} paths")
    if news.reverts:
        await write.db.execute(SQL["reverts"], write.project.id, *zip(*news.reverts, strict=True))


async def _move(write: Write, memory: Memory, move: Move) -> None:
    await write.anchor((memory.id, "commit", sha, None) for sha in move.commits)
    await write.anchor((memory.id, "patch", mark, None) for mark in move.marks)
    if move.commits:
        write.log("followed", memory.id, " ".join(move.commits))
    shas = [*move.commits, move.sha] if move.sha else move.commits
    taken = set()
    for other in await read.find(
        write.db, write.project.id, Filter(kinds=["change"], keys=shas, replaced=False)
    ):
        if other.id == memory.id:
            continue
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
