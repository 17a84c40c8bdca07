"""The `compare` job: opens a conflict where a note's title turns an earlier note down, and withdraws
those of its own that the titles no longer show."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from asyncpg import Record

from cortex_memory.daemon.features.upkeep import links
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import jobs, read
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import writing
from cortex_memory.daemon.text.reversal import Statement, read_statement, reverses

SQL = load_queries(__name__)
ACTOR = "cortex"  # by which the audit log tells this job's conflicts from a person's
IDLE = timedelta(minutes=30)
NOTES_READ = 2000  # of each kind
MOST_PATHS = 50
SERIES = 4
"""A note that seems to disagree with this many is one of a series, such as a log of measurements."""


@dataclass(frozen=True, eq=False)
class _Note:
    id: str
    seq: int
    at: datetime
    paths: Sequence[str]
    says: Statement


async def after_indexing(services: Services, project: Project) -> None:
    """Ask for a comparison if there are new notes, and put reflection off until the project is idle."""
    await jobs.enqueue(services.pool, project, ["reflect"], IDLE)
    if await services.pool.fetchval(SQL["is_due"], project.id):
        await jobs.enqueue(services.pool, project, ["compare"])
        services.wake["compare"].set()


async def compare(services: Services, job: jobs.Job) -> bool:
    db, project = services.pool, job.project
    await _withdraw(services, project)
    compared = await db.fetchval(SQL["compared"], project.id)
    rows = await db.fetch(SQL["notes"], project.id, NOTES_READ)
    if pairs := await asyncio.to_thread(_new_conflicts, rows, compared):
        async with writing(services, project.name, ACTOR) as write:
            await links.relate_strangers(write, "contradicts", pairs)
    await db.execute(SQL["advance"], project.id, project.seq)
    return False


def _new_conflicts(rows: Sequence[Record], compared: int) -> list[tuple[str, str]]:
    """The newer and the older of each, among the pairs with a note that was written after seq `compared`."""
    notes = [
        _Note(row["id"], row["seq"], row["at"], row["paths"], read_statement(row["title"], row["choice"]))
        for row in rows
    ]

    @cache
    def opposed_to(note: _Note) -> list[_Note]:
        return [other for other in notes if _outdates(note, other) or _outdates(other, note)]

    pairs = []
    for note in [note for note in notes if note.seq > compared]:
        for other in opposed_to(note):
            if max(len(opposed_to(note)), len(opposed_to(other))) < SERIES:
                pairs.append((note.id, other.id) if note.at > other.at else (other.id, note.id))
    return pairs


async def _withdraw(services: Services, project: Project) -> None:
    """A title may have been corrected, or an earlier release's looser rules may have raised the conflict."""
    raised = await services.pool.fetch(SQL["raised"], project.id, ACTOR)
    ids = [id for row in raised for id in row]
    memories = {memory.id: memory for memory in await read.by_ids(services.pool, project.id, ids)}
    notes = {
        id: _Note(id, 0, memory.at, memory.paths, read_statement(memory.title, memory.choice or ""))
        for id, memory in memories.items()
    }

    unfounded = []
    for newer, older in raised:
        if newer not in notes or older not in notes:  # purged meanwhile
            continue
        # A decision may have become a proposal, or been rejected, since.
        both_bind = memories[newer].status == memories[older].status == "active"
        if not both_bind or not _outdates(notes[newer], notes[older]):
            unfounded.append((newer, older))
    if unfounded:
        async with writing(services, project.name, ACTOR) as write:
            for newer, older in unfounded:
                if await write.db.fetchval(links.SQL["remove"], project.id, newer, "contradicts", older):
                    write.log("unlinked", newer, f"contradicts {older}")


def _outdates(newer: _Note, older: _Note) -> bool:
    return newer.at > older.at and reverses(newer.says, older.says) and not _apart(newer.paths, older.paths)


def _apart(paths: Sequence[str], others: Sequence[str]) -> bool:
    """Each is about files of its own."""
    if not paths or not others:
        return False
    ours = [f"{path}/" for path in paths[:MOST_PATHS]]
    theirs = [f"{path}/" for path in others[:MOST_PATHS]]
    return not any(one.startswith(other) or other.startswith(one) for one in ours for other in theirs)
