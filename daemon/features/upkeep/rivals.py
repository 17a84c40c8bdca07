"""Finds the notes that a note may replace: at once by their titles, and in the `compare` job by meaning."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import takewhile

import numpy as np

from cortex_memory.daemon.features.upkeep import links
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import indexes
from cortex_memory.daemon.search.index import Index
from cortex_memory.daemon.search.later import apart, centred
from cortex_memory.daemon.search.revising import NOTES, is_note
from cortex_memory.daemon.store import jobs, read
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import writing
from cortex_memory.daemon.text.reversal import reverses
from cortex_memory.daemon.text.wording import statement, stems
from cortex_memory.protocol.memories import Memory, Rival
from cortex_memory.protocol.render.text import one_line

SQL = load_queries(__name__)
IDLE = timedelta(minutes=30)
NEIGHBOURS = 5
NEAR = 0.3
SERIES = 4
"""A note that seems to reverse this many is one of a series, such as a log of releases."""
SLICE = 50


async def named_in_reply(db: Db, project_id: int, note: Memory) -> list[Rival]:
    """The writer can judge, so this names more than is marked: any note with much the same title."""
    if not is_note(note.kind, note.origin) or note.retired or note.revision > 1:
        return []
    new = statement(note)
    named: list[Memory] = []
    for other in await _by_title(db, project_id, note):
        old = statement(other)
        if reverses(new, old, is_near=False):
            named.insert(0, other)
        elif 2 * len(new.stems & old.stems) >= max(min(len(new.stems), len(old.stems)), 3):
            named.append(other)
    return [Rival(id=other.id, title=one_line(other.title)) for other in named[:3]]


async def _by_title(db: Db, project_id: int, note: Memory) -> list[Memory]:
    sought = stems(note.title).union(*statement(note).turned_down)
    starts = sorted({stem.removesuffix("i") if len(stem) > 3 else stem for stem in sought if len(stem) > 1})[
        :16
    ]
    kinds = sorted({"decision", note.kind})
    return await read.by_query(db, SQL["by_title"], project_id, starts, kinds, note.id, NEIGHBOURS)


async def after_indexing(services: Services, project: Project) -> None:
    """Ask for a comparison if there are new notes, and put reflection off until the project is idle."""
    await jobs.enqueue(services.pool, project, ["reflect"], IDLE)
    if await services.pool.fetchval(SQL["is_due"], project.id, NOTES):
        await jobs.enqueue(services.pool, project, ["compare"])
        services.wake["compare"].set()


async def compare(services: Services, job: jobs.Job) -> bool:
    db, project = services.pool, job.project
    space = services.encoder.loaded if services.encoder else None
    waiting = await db.fetch(SQL["waiting"], project.id, NOTES, project.seq, SLICE)
    ready = list(takewhile(lambda row: row["is_embedded"] or not space, waiting))
    if ready:
        index = await indexes.of(services).current(db, project, space, ready[0]["vector_seq"])
        near = _nearest(index, [row["id"] for row in ready])
        for note in await read.by_ids(db, project.id, [row["id"] for row in ready]):
            await services.searches.lull(0.1)
            await _compare(services, project, note, near.get(note.id, []))
    if ready or not waiting:
        await db.execute(SQL["advance"], project.id, ready[-1]["seq"] if waiting else project.seq)
    return len(ready) == SLICE


def _nearest(index: Index, ids: Sequence[str]) -> dict[str, list[str]]:
    """For each note, the live notes that are near it in meaning."""
    rows = np.flatnonzero(index.facets.mask(f"kind:{kind}" for kind in NOTES) & index.live.values)
    ids = [id for id in ids if id in index.row_of]
    if not index.vectors.count or not ids:
        return {}
    notes, found = centred(index, rows), {}
    for id, vector in zip(ids, centred(index, np.array([index.row_of[id] for id in ids])), strict=True):
        cosines = np.vecdot(notes, vector)
        best = np.argsort(-cosines)[: NEIGHBOURS + 1]
        found[id] = [index.ids[row] for row in rows[best[cosines[best] >= NEAR]] if index.ids[row] != id]
    return found


async def _compare(services: Services, project: Project, note: Memory, near: Sequence[str]) -> None:
    db = services.pool
    others = [*await _by_title(db, project.id, note), *await read.by_ids(db, project.id, near)]
    pairs = [
        (newer.id, older.id)
        for other in {other.id: other for other in others}.values()
        if is_note(other.kind, other.origin) and other.at != note.at and not apart(note.paths, other.paths)
        for older, newer in [sorted((note, other), key=lambda memory: memory.at)]
        if reverses(statement(newer), statement(older), is_near=other.id in near[:2])
    ]
    if 0 < len(pairs) < SERIES:
        async with writing(services, project.name, "cortex") as write:
            await links.relate_strangers(write, "contradicts", pairs)
