"""Removing text for good, from every table that holds it."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read, tombstones
from cortex_memory.daemon.store.tombstones import digest
from cortex_memory.daemon.store.write import Write
from cortex_memory.daemon.text import scrubbing
from cortex_memory.daemon.text.scrubbing import MARK
from cortex_memory.home.spool import purge_spool
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.curation import Purged, PurgeIn
from cortex_memory.protocol.memories import Memory, Revision
from cortex_memory.protocol.traces import spellings, traces

SQL = load_queries(__name__)


async def purge(write: Write, ask: PurgeIn, home: Path) -> Purged:
    memories = await _chosen(write, ask)
    ids = [memory.id for memory in memories]
    earlier = [Revision(**row) for row in await write.db.fetch(SQL["revisions"], write.project.id, ids)]
    # With text alone to go by, the rest of a memory that holds it is no secret.
    texts = [*traces([*memories, *earlier] if ask.ids else []), *([ask.text] if ask.text else [])]
    sought = spellings(texts)

    await _bury(write, memories, earlier)
    await tombstones.add(write, scrubbing.of(sought))
    since = await write.db.fetchval(SQL["first_stored"], write.project.id, ids)
    said = await _scrub_conversations(write, memories, sought)
    await write.db.execute(SQL["delete"], write.project.id, ids, sought)
    await write.update_ends([memory for memory in memories if memory.kind == "fact"])
    quoting = await write.db.fetch(SQL["holding"], write.project.id, sought)
    logged: list[str | None] = [*ids]
    for id in logged or [None]:
        write.log("purged", id, ask.reason and _without(ask.reason, sought))

    if not ask.dry_run:
        purge_spool(home, write.project.name, texts)
    return Purged(
        dry_run=ask.dry_run,
        ids=ids,
        messages=len(said),
        quoted_by=[row["id"] for row in quoting],
        backups=_backups(home, min(filter(None, [since, *said]), default=None)),
    )


async def _chosen(write: Write, ask: PurgeIn) -> list[Memory]:
    """Those asked for, and what a model or `reflect` wrote from them."""
    db, project_id = write.db, write.project.id
    ids = [(await read.get(db, project_id, ref)).id for ref in ask.ids]
    if ask.text:
        holding = await db.fetch(SQL["holding"], project_id, spellings([ask.text]))
        ids += [row["id"] for row in holding if not row["is_stretch"]]
    ids += [row["id"] for row in await db.fetch(SQL["derived"], project_id, ids)]
    return await read.by_ids(db, project_id, list(dict.fromkeys(ids)))


async def _bury(write: Write, memories: Sequence[Memory], earlier: Sequence[Revision]) -> None:
    marks = [digest("key", memory.kind, memory.key) for memory in memories]
    wordings: list[Memory | Revision] = [*memories, *earlier]
    marks += [digest("words", wording.title, wording.body) for wording in wordings]
    names = await write.db.fetch(SQL["other_names"], write.project.id, [memory.id for memory in memories])
    await tombstones.add(write, [*marks, *(digest(*row["name"]) for row in names)])


async def _scrub_conversations(write: Write, purged: Sequence[Memory], sought: list[str]) -> list[datetime]:
    """Messages keep their places and keys, so citations hold and a new import adds nothing.

    Gives the time of each message that was changed.
    """
    db, project_id, ids = write.db, write.project.id, [memory.id for memory in purged]
    changed = []
    for memory in purged:
        if memory.kind == "episode" and Citation.starts(memory.key):
            cited = Citation.parse(memory.key)
            changed += await db.fetch(SQL["blank"], project_id, cited.session, cited.first, cited.last, MARK)
    for row in await db.fetch(SQL["messages"], project_id, sought, ids):
        # Cortex's own replies quote a memory in clipped pieces, but always with its id.
        is_reply = row["role"] == "tool" and any(id in row["text"] for id in ids)
        text = MARK if is_reply else _without(row["text"], sought)
        paths = [_without(path, sought) for path in row["paths"]]
        await db.execute(SQL["reword"], project_id, row["session_id"], row["n"], text, paths)
        changed.append(row)
    sessions = list({row["session_id"] for row in changed})
    await db.execute(SQL["sessions"], project_id, sessions, sought, ids, MARK)

    holding = await db.fetch(SQL["holding"], project_id, sought)
    stretches = [row["id"] for row in holding if row["is_stretch"] and row["id"] not in ids]
    for episode in await read.by_ids(db, project_id, stretches):
        await tombstones.add(write, [digest("words", episode.title, episode.body)])
        body = _without(episode.body, sought)
        # The title is the start of the first message, and may end in the middle of what is sought.
        is_clean = episode.title.rstrip("…") in " ".join(body.split())
        paths = [_without(path, sought) for path in episode.paths]
        await write.amend(
            episode, "scrubbed", title=episode.title if is_clean else MARK, body=body, paths=paths
        )
    await db.execute(SQL["drop_revisions"], project_id, stretches)
    return [row["at"] for row in changed]


def _without(text: str, sought: Sequence[str]) -> str:
    for words in sought:
        text = text.replace(words, MARK)
    return text


def _backups(home: Path, since: datetime | None) -> list[str]:
    files = sorted(path for path in home.glob("backups/*") if path.is_file())
    return [str(path) for path in files if since and path.stat().st_mtime >= since.timestamp() - 1]
