"""Memories that were read from a repository's documents last as long as their text does."""

from collections import defaultdict

from asyncpg import Record

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read, succession
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.documents import ReadFiles, Source, StoredFile, StoredFiles, file_of
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.trails import DOCS_AGENT, DocumentsIn

SQL = load_queries(__name__)


async def _rows_by_file(db: Db, project_id: int) -> dict[str, list[Record]]:
    rows = defaultdict(list)
    for row in await db.fetch(SQL["stored"], project_id, DOCS_AGENT):
        rows[file_of(row["kind"], row["key"])].append(row)
    return rows


async def stored(db: Db, project_id: int) -> StoredFiles:
    files = []
    for path, rows in (await _rows_by_file(db, project_id)).items():
        # A file's memories are given their source together, so any one of them tells it.
        known = next((row for row in rows if row["has_source"]), None)
        source = (
            Source.model_construct(**{name: known[name] for name in Source.model_fields}) if known else None
        )
        records = [row for row in rows if row["kind"] == "decision"]
        files.append(
            StoredFile(
                path=path,
                source=source,
                branch=(known or rows[0])["branch"],
                is_live=any(not row["retired"] for row in rows),
                is_record=bool(records),
                lacks_successor=any(row["retired"] and not row["superseded_by"] for row in records),
                reworded=[row["key"] for row in rows if row["origin"] != "import"],
            )
        )
    return StoredFiles(files=files)


async def follow_files(write: Write, news: ReadFiles) -> None:
    """Retire what has left each file, bring back what has returned, and link records to their successors."""
    by_file = await _rows_by_file(write.db, write.project.id)
    rows = {row["id"]: row for rows in by_file.values() for row in rows}
    records = {row["key"]: id for id, row in rows.items() if row["kind"] == "decision"}
    successors = {id: row["superseded_by"] for id, row in rows.items()}
    sources = {}
    for file in news.files:
        in_force = set(file.in_force)
        ids = [row["id"] for row in by_file[file.path]]
        for memory in await read.by_ids(write.db, write.project.id, ids):
            linked = rows[memory.id]["successor"]
            memory = await write.amend(
                memory, "moved", f"to {file.branch or 'the main line'}", branch=file.branch
            )
            if _follows_its_file(memory, linked):
                linked = records.get(file.successor) if memory.kind == "decision" else None
                if memory.key in in_force or _leads_to(successors, linked, memory.id):
                    linked = None
                successors[memory.id] = linked
                await _bring_in_step(write, memory, file.path, memory.key in in_force, linked)
            sources[memory.id] = file.source.model_dump() | {"memory_id": memory.id, "successor": linked}
    await write.db.execute(SQL["sources"], write.project.id, list(sources.values()))


def _follows_its_file(memory: Memory, linked: str | None) -> bool:
    """What a person has reworded, archived, forgotten or replaced is theirs, and is left alone."""
    if memory.origin != "import" or memory.retired not in (None, "superseded"):
        return False
    return memory.superseded_by in (None, linked)


def _leads_to(successors: dict[str, str | None], start: str | None, end: str) -> bool:
    """Two records may each name the other as its successor."""
    seen = set()
    while start and start not in seen:
        seen.add(start)
        start = successors.get(start)
    return end in seen


async def _bring_in_step(
    write: Write, memory: Memory, path: str, is_in_force: bool, successor: str | None
) -> None:
    if memory.superseded_by not in (None, successor):
        await succession.give_back(write, memory)
    if is_in_force:
        await write.amend(
            memory, "restored", f"back in {path}", retired=None, superseded_by=None, valid_to=None
        )
        return
    if memory.retired and memory.superseded_by == successor:
        return
    end = memory.valid_to or write.now
    heirs = await read.by_ids(write.db, write.project.id, [successor] if successor else [])
    if heirs and heirs[0].at > memory.at:
        end = heirs[0].at
    ending = {"retired": "superseded", "superseded_by": successor, "valid_to": end}
    await write.amend(memory, "superseded", f"by an edit of {path}", **ending)
    if heirs:
        await succession.inherit(write, memory, heirs[0])


async def reconcile(write: Write, news: DocumentsIn) -> None:
    """For clients of Cortex 0.1.0. They cannot say which branch they are on, so they keep to their own."""
    in_force = {key for keys in news.keys.values() for key in keys}
    for path, rows in (await _rows_by_file(write.db, write.project.id)).items():
        was_read = path not in news.unread and (news.only is None or path in news.only)
        if not was_read or any(row["has_source"] for row in rows):
            continue
        for memory in await read.by_ids(write.db, write.project.id, [row["id"] for row in rows]):
            if _follows_its_file(memory, None):
                await _bring_in_step(write, memory, path, memory.key in in_force, None)
