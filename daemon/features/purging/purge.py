"""A purge, and its dry run. A purge that follows a dry run touches nothing that the dry run did not show."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from cortex_memory.daemon.features.conversations import episodes
from cortex_memory.daemon.features.facts import entities
from cortex_memory.daemon.features.purging import sweep
from cortex_memory.daemon.features.purging.reach import Reach, first_stored, survey
from cortex_memory.daemon.features.sharing import ledger
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import indexing
from cortex_memory.daemon.store import projects, read, tombstones
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.tombstones import digest
from cortex_memory.daemon.store.write import Write, writing
from cortex_memory.daemon.text import scrubbing
from cortex_memory.home import purging as spool
from cortex_memory.home.spool import Spool
from cortex_memory.protocol.curation import Purged, PurgeIn
from cortex_memory.protocol.errors import Conflict
from cortex_memory.protocol.traces import MARK, Wording, spellings, without

SQL = load_queries(__name__)


async def dry_run(services: Services, name: str, actor: str, ask: PurgeIn) -> Purged:
    async with services.pool.transaction(isolation="repeatable_read", readonly=True) as db:
        project = await projects.find(db, name)
        named = await _named(db, project.id, ask)
        reach = await survey(db, project.id, ask, named, lock=False)
        cuts = _cuts(services, name, ask, reach)
        shown = await _report(services, db, project.id, ask, reach, cuts)
    digests = list(_digests(reach, ask, cuts))
    await services.pool.execute(SQL["note_dry_run"], project.id, _request(actor, named, ask), digests)
    return shown


async def purge(services: Services, name: str, actor: str, ask: PurgeIn) -> Purged:
    async with writing(services, name, actor) as write:
        db, project_id = write.db, write.project.id
        named = await _named(db, project_id, ask)
        reach = await survey(db, project_id, ask, named, lock=True)
        cuts = _cuts(services, name, ask, reach)
        shown = await db.fetchval(SQL["take_dry_run"], project_id, _request(actor, named, ask))
        if shown is not None and not _digests(reach, ask, cuts).issubset(shown):
            raise Conflict(
                "This would now purge more than its dry run showed, so nothing was purged. "
                "Repeat the dry run to see all of it, then purge."
            )
        done = await _report(services, db, project_id, ask, reach, cuts)
        await _bury(write, reach)
        await _remove(write, reach)
        if await ledger.bury(write, reach.ids):
            done.notices.append(
                "This was shared. `cortex sync`, in a clone that publishes, takes it out of the remote's "
                "history and has teammates' clones purge it."
            )
        reason = ask.reason and without(ask.reason, reach.sought)
        for id in reach.ids:
            write.log("purged", id, reason)
        if not reach.ids:
            write.log("purged", note=reason)
    spool.make(cuts)
    if stale := await sweep.resample(services.pool):
        done.notices.append(
            f"pg_stats may still hold samples of {', '.join(stale)}, which are now empty. "
            "Only a superuser can delete them, from pg_statistic."
        )
    return done


async def _named(db: Db, project_id: int, ask: PurgeIn) -> list[str]:
    return [(await read.get(db, project_id, ref)).id for ref in ask.ids]


def _cuts(services: Services, name: str, ask: PurgeIn, reach: Reach) -> list[spool.Cut]:
    waiting = Spool(services.settings.home, services.settings.server, name)
    return spool.cuts(waiting, ask.text, reach.own, reach.memories)


def _request(actor: str, named: Sequence[str], ask: PurgeIn) -> bytes:
    return hashlib.sha256(repr((actor, sorted(set(named)), ask.text)).encode()).digest()


def _digests(reach: Reach, ask: PurgeIn, cuts: Sequence[spool.Cut]) -> set[int]:
    return reach.digests([*ask.spooled, *(Path(cut.shown.file).stem for cut in cuts)])


async def _report(
    services: Services, db: Db, project_id: int, ask: PurgeIn, reach: Reach, cuts: Sequence[spool.Cut]
) -> Purged:
    return Purged(
        dry_run=ask.dry_run,
        ids=reach.ids,
        messages=len(reach.messages),
        episodes=[episode.id for episode in reach.episodes],
        others=reach.others,
        spooled=[cut.shown for cut in cuts],
        shared=reach.shared,
        quoted_by=reach.quoted_by,
        backups=_backups(services.settings.home, await first_stored(db, project_id, reach)),
    )


def _backups(home: Path, since: datetime | None) -> list[str]:
    files = sorted(path for path in home.glob("backups/*") if path.is_file())
    return [str(path) for path in files if since and path.stat().st_mtime >= since.timestamp() - 1]


async def _bury(write: Write, reach: Reach) -> None:
    """Leave the digests by which to know all this if it comes again."""
    marks = scrubbing.of(spellings(reach.own), scrubbing.LINE) + scrubbing.of(reach.text, scrubbing.TYPED)
    for memory in reach.memories:
        marks += [digest("id", memory.id), digest("key", memory.kind, memory.key)]
        if memory.kind == "change":
            marks.append(tombstones.authored(memory.at))
    wordings: list[Wording] = [*reach.memories, *reach.earlier, *reach.episodes]
    marks += [digest("words", wording.title, wording.body) for wording in wordings]
    for row in await write.db.fetch(SQL["other_names"], write.project.id, reach.ids):
        marks.append(digest(*row["name"]))
    for alias in (row.key for row in reach.deletions if row.table == "aliases"):
        marks.append(digest("alias", alias["alias"], alias["value"]))
    await tombstones.add(write, marks)


async def _remove(write: Write, reach: Reach) -> None:
    db, project_id = write.db, write.project.id
    # These first: they are known by where they lie, and any other change may move them.
    for row, values in reach.edits:
        await sweep.update(db, row, values)
    for row in reach.deletions:
        await sweep.delete(db, row)
    for row in [*reach.deletions, *(row for row, _ in reach.edits)]:
        if row.table in ("memories", "anchors"):
            write.to_index.add(row.key["id" if row.table == "memories" else "memory_id"])

    if reach.blanked:
        await db.execute(SQL["blank"], project_id, *zip(*reach.blanked, strict=True), MARK)
    copies = [episode.id for episode in reach.episodes]
    sessions = list({session for session, _ in reach.messages})
    await db.execute(SQL["clipped_titles"], project_id, sessions, MARK)
    if reach.injections:
        await db.execute(SQL["blank_injections"], project_id, *zip(*reach.injections, strict=True), MARK)
    scrub = partial(without, sought=reach.sought)
    for episode in reach.episodes:
        await write.amend(episode, "scrubbed", **episodes.scrubbed(episode, scrub))
    await db.execute(SQL["drop_revisions"], project_id, copies)

    await db.execute(SQL["delete"], project_id, reach.ids)
    await write.update_ends([memory for memory in reach.memories if memory.kind == "fact"])
    parted = [row.words for row in reach.deletions if row.table == "aliases" and row.key["type"] == "entity"]
    await entities.regroup(write, sweep.strings(parted))
    await indexing.forget(write)
    await projects.renew(db, write.project)
