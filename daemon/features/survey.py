"""What a checkout last reported of today's code: its files, and each memory's label and lines there."""

from collections.abc import Sequence
from dataclasses import dataclass

from cortex_memory.daemon.features import files
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import tombstones
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol import places
from cortex_memory.protocol.items import Item, Label
from cortex_memory.protocol.search import Hit
from cortex_memory.protocol.survey import Due, FilesIn, MemoriesIn, Survey
from cortex_memory.protocol.trails import DOCS_AGENT

SQL = load_queries(__name__)
REASON_CHARS = 200  # a shorter commit message may be nothing but trailers
MOST_FILES = 20  # an imported commit of more is a sweep, and explains no line


@dataclass(frozen=True)
class Surveyed:
    """A memory in one file. It has no lines if it is about the whole file, or if its lines have gone."""

    label: Label | None = None
    first: int | None = None
    last: int | None = None
    symbol: str | None = None
    guarded: bool = False


async def last(db: Db, project_id: int) -> Survey | None:
    row = await db.fetchrow(SQL["last"], project_id)
    return Survey(**row) if row else None


async def versions(db: Db, project_id: int) -> dict[str, int]:
    """By file."""
    return {row["path"]: row["version"] for row in await db.fetch(SQL["files"], project_id)}


async def store_files(write: Write, news: FilesIn) -> None:
    db, project_id = write.db, write.project.id
    scrub = await tombstones.scrubber(write, typed_only=True)
    before = await versions(db, project_id)
    gone = [path for path in before if path not in news.files]
    changed = {
        path: version
        for path, version in news.files.items()
        if before.get(path) != version and scrub(path) == path
    }
    await db.execute(SQL["store_files"], project_id, list(changed), list(changed.values()), gone)
    if earlier := await last(db, project_id):
        names = await files.every_name(db, project_id, [*changed, *gone])
        await db.execute(SQL["outdate"], project_id, names, earlier.head != news.head)
    await db.execute(SQL["begin"], project_id, news.head, news.branch and scrub(news.branch), write.now)


async def due(db: Db, project_id: int, among: Sequence[str] | None = None) -> Due:
    found: dict[str, list[str]] = {"written": [], "documents": [], "commits": []}
    for row in await db.fetch(SQL["due"], project_id, among, DOCS_AGENT, REASON_CHARS, MOST_FILES):
        found[row["sort"]].append(row["id"])
    return Due(**found)


async def store_memories(write: Write, news: MemoriesIn) -> None:
    """A client reads titles and names from git, so what was purged is taken out again here."""
    current = await last(write.db, write.project.id)
    if not current or current.head != news.head:  # another checkout has reported since
        return
    scrub = await tombstones.scrubber(write)
    purged = await tombstones.purged_commits(write, [each.sha for each in news.memories if each.sha])
    rows = {}
    for memory in news.memories:
        row = rows[memory.id] = memory.model_dump()
        if memory.sha in purged or scrub.finds(memory.detail):
            row |= {"detail": None, "sha": None}
        row["places"] = [place for place in row["places"] if not scrub.finds(place)]
    await write.db.execute(SQL["forget_memories"], write.project.id, list(rows))
    await write.db.execute(SQL["store_memories"], write.project.id, list(rows.values()), write.now)


async def label(db: Db, project_id: int, items: Sequence[Item | Hit]) -> None:
    """Give each item the label that it had in the last checkout to report, as a client does for its own."""
    rows = await db.fetch(SQL["labels"], project_id, [item.id for item in items])
    by_id = {id: verdict for id, *verdict in rows}
    for item in items:
        if item.id in by_id:
            item.checkout, item.checkout_detail, item.checkout_commit = by_id[item.id]


async def in_file(db: Db, project_id: int, ids: Sequence[str], path: str) -> dict[str, Surveyed]:
    """By id. A note that no checkout has looked at yet has no label, and the lines that its writer gave."""
    found = {row[0]: Surveyed(*row[1:]) for row in await db.fetch(SQL["in_file"], project_id, ids, path)}
    for id, place in await db.fetch(SQL["as_written"], project_id, [id for id in ids if id not in found]):
        file, spot = places.split(place)
        if file == path and (lines := places.line_range(spot)):
            found[id] = Surveyed(first=lines[0], last=lines[1])
    return found


async def guarded(db: Db, project_id: int) -> dict[str, int]:
    """By file, how many guarded fixes still have lines in it."""
    return {row["path"]: row["count"] for row in await db.fetch(SQL["guarded"], project_id)}
