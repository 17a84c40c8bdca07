"""Adding messages to a conversation. Safe to repeat: a message is known by its key."""

from collections.abc import Sequence
from datetime import UTC, datetime

from asyncpg import Record

from cortex_memory.daemon.features.conversations import episodes
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import tombstones
from cortex_memory.daemon.store.write import Write
from cortex_memory.daemon.text.scrubbing import Scrubber, everywhere
from cortex_memory.protocol.conversations import Appended, Citation, Message, MessageIn, MessagesIn
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.redaction import MASK
from cortex_memory.protocol.render.conversations import stretches
from cortex_memory.protocol.render.text import one_line

SQL = load_queries(__name__)


async def append(write: Write, session: str, batch: MessagesIn) -> Appended:
    place = (write.project.id, session)
    scrub = await tombstones.scrubber(write)
    if scrub.finds(session):
        raise Invalid("This conversation's id was purged, so it is left out. Send it under another id.")
    keys = [scrub.key(message.key) for message in batch.messages]
    known = {row["key"] for row in await write.db.fetch(SQL["known"], *place, keys)}
    new = []
    for message, key in zip(batch.messages, keys, strict=True):
        if key not in known:
            known.add(key)
            new.append(message)
    if new:
        await _store(write, session, batch, new, scrub)
    state = await write.db.fetchrow(SQL["position"], *place, batch.position)
    masked = sum(MASK in message.text for message in new)
    return Appended(stored=len(new), masked=masked, **state or {"messages": 0, "position": 0})


async def touch(
    db: Db, project_id: int, session: str, agent: str | None, branch: str | None, times: Sequence[datetime]
) -> Record:
    """A conversation's row, made or brought up to date."""
    [row] = await db.fetch(SQL["touch"], project_id, session, agent, branch, min(times), max(times))
    return row


async def _store(
    write: Write, session: str, batch: MessagesIn, new: Sequence[MessageIn], scrub: Scrubber
) -> None:
    db, place = write.db, (write.project.id, session)
    times = [(message.at or write.now).astimezone(UTC) for message in new]
    agent, branch = everywhere([batch.agent, batch.branch], scrub)
    row = await touch(db, write.project.id, session, agent, branch, times)
    earlier = [Message(**found) for found in await db.fetch(SQL["open_stretch"], *place, row["open_from"])]
    rows = [
        scrub.message(dict(message)) | {"n": n, "at": at}
        for n, (message, at) in enumerate(zip(new, times, strict=True), row["messages"] + 1)
    ]
    await db.execute(SQL["insert"], *place, rows)

    added = [Message(**fields) for fields in rows]
    parts = stretches([*earlier, *added])
    title = next((one_line(message.text) for message in added if message.role == "user"), "")
    await db.execute(SQL["grown"], *place, added[-1].n, parts[-1][0].n, title)
    if earlier:
        was = Citation(session, earlier[0].n, earlier[-1].n)
        await episodes.extend(write, was, parts[0][-1].n)
    await episodes.record(write, row, parts)
    await episodes.link_commits(write, session, episodes.commits_made(added))
