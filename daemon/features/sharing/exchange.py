"""What a client asks for in a sync: the records to send, and the storing of those that it has fetched."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Sequence

from cortex_memory.daemon.features.purging import purge
from cortex_memory.daemon.features.sharing import ledger, records
from cortex_memory.daemon.features.sharing.applying import apply_records
from cortex_memory.daemon.features.sharing.capture import capture, load, may_be_shared
from cortex_memory.daemon.features.sharing.records import WORDS, History, Record
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import projects, read, tombstones
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import Write, writing
from cortex_memory.protocol.curation import PurgeIn
from cortex_memory.protocol.errors import CortexError, Invalid
from cortex_memory.protocol.memories import PERSONAL, Memory
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.sharing import (
    ArrivalsIn,
    Arrived,
    Outgoing,
    OutgoingIn,
    OutgoingMemory,
    OutgoingRecord,
)

SQL = load_queries(__name__)
_TEAMMATE = "a teammate, through "  # in the audit log, before the name of the token that delivered it


def _require_shareable(project: str) -> None:
    if project == PERSONAL:
        raise Invalid("The personal scope is never shared. Name the repository's own project.")


# Sending


async def outgoing(services: Services, project: str, actor: str, ask: OutgoingIn) -> Outgoing:
    _require_shareable(project)
    async with writing(services, project, actor, dry_run=ask.preview) as write:
        db, project_id = write.db, write.project.id
        notices = await capture(write, ask.sender)
        unsent, purges, lost = [], {}, set()
        for id, line, sent in await db.fetch(SQL["outgoing"], project_id):
            record = records.stored(id, line)
            if record.type == "purge":
                purges[record.memory] = line.decode()
            elif sent:
                lost.add(record.memory)
            else:
                unsent.append(record)
        tip = await db.fetchval(SQL["tip"], project_id)
        return Outgoing(
            tip=tip and tip.hex(),
            memories=await _sendable(write, unsent),
            purges=purges,
            lost=len(lost),
            shared=await db.fetchval(SQL["shared"], project_id) if ask.preview else None,
            notices=notices,
        )


async def _sendable(write: Write, unsent: Sequence[Record]) -> list[OutgoingMemory]:
    named = {record.target for record in unsent if record.target and record.type != "key"}
    ids = list({record.memory for record in unsent} | named)
    histories = await ledger.histories(write.db, write.project.id, ids)
    memories = {memory.id: memory for memory in await read.by_ids(write.db, write.project.id, ids)}
    needs = {id: _needs(memory, histories[id]) for id, memory in memories.items()}

    by_memory = defaultdict(list)
    for record in unsent:
        own = needs.get(record.memory)
        if own is None:
            continue
        commits = set(own)
        other = record.target or ""
        if record.type in ("link", "superseded") and (others := needs.get(other)) is not None:
            commits.update(others)
        elif record.type == "link":  # it goes only if the other memory does
            continue
        elif record.type == "superseded":  # teammates must retire it, though its successor stays here
            if other in memories and (sha := memories[other].sha):
                commits.add(sha)
        elif record.type == "commit":
            commits.add(record.item)
        elif record.type == "key" and memories[record.memory].kind == "change":
            commits.add(record.value)
        by_memory[record.memory].append(
            OutgoingRecord(line=record.line.decode(), needs=sorted(commits), is_aside=record.type == "commit")
        )
    return [
        OutgoingMemory(id=id, kind=memories[id].kind, title=one_line(memories[id].title), records=lines)
        for id, lines in sorted(by_memory.items(), key=lambda pair: memories[pair[0]].at, reverse=True)
    ]


def _needs(memory: Memory, history: History) -> list[str] | None:
    """The commits that must be pushed before anything about a memory is sent. None if it stays here."""
    if not history.parts.get(WORDS):
        return None
    was_sent = not history.unsent.issuperset(history.parts[WORDS])
    if memory.retired == "forgotten" and not was_sent and memory.origin != "import":
        return None
    key = history.winner(("key", ""))
    if memory.kind == "change" and key and key.id in history.unsent:
        return [key.value]
    return []


async def send_again(write: Write) -> None:
    """A person has agreed to publish what the ref has lost, or what another remote never had."""
    await write.db.execute(SQL["send_again"], write.project.id)


# Receiving


async def receive(services: Services, project: str, caller: str, ask: ArrivalsIn) -> Arrived:
    """Safe to repeat. The tip is noted last, so that a failure leaves these lines to be delivered again."""
    _require_shareable(project)
    done, actor = Arrived(), _TEAMMATE + caller
    lines = {hashlib.sha256(line).digest(): line for line in (text.encode() for text in ask.lines)}
    rows = await services.pool.fetch(SQL["known"], project, list(lines))
    arrivals = [records.stored(*row) for row in rows]
    unknown = lines.keys() - {record.id for record in arrivals}
    arrivals += await asyncio.to_thread(_parse, [lines[id] for id in lines if id in unknown], done.refused)

    purges = [record for record in arrivals if record.type == "purge"]
    done.purged = await _purge(services, project, actor, purges, [r for r in arrivals if r.id in unknown])

    async with writing(services, project, actor) as write:
        db, project_id = write.db, write.project.id
        await db.execute(SQL["begin"], project_id)
        if ask.anew:
            await db.execute(SQL["start_anew"], project_id)
        others = [record for record in arrivals if record.type != "purge"]
        alive = await _without_purged(write, others)
        own = {row["id"] for row in await db.fetch(SQL["seen"], project_id, [r.id for r in alive + purges])}
        # Only now, or an edit made during the push would take the pushed record for a draft, and replace it.
        # And no later, or an arrival would overwrite an edit that has no record.
        await capture(write, ask.sender)
        new = [record for record in alive if record.id in unknown]
        await _drop_repeats(write, new)
        await ledger.add(write, new, in_ref=True)

        # Our own records are applied too, as the others will apply them: one may free a key.
        touched = {record.memory for record in alive if record.id in unknown or record.id in own}
        if purges:
            touched.update(record.memory for record in purges)
            touched.update(row["memory_id"] for row in await db.fetch(SQL["without_key"], project_id))
        done.changed = await apply_records(write, touched, {record.id for record in new})
        if ask.tip:
            await db.execute(SQL["note_tip"], project_id, bytes.fromhex(ask.tip))
    return done


def _parse(lines: Sequence[bytes], refused: list[str]) -> list[Record]:
    parsed = []
    for line in lines:
        try:
            parsed.append(records.parse(line))
        except CortexError as error:
            refused.append(str(error))
    return parsed


async def _without_purged(write: Write, arrivals: Sequence[Record]) -> list[Record]:
    """Leave out the records of purged memories, and have the next sync take them out of the ref."""
    db, project_id = write.db, write.project.id
    ids = list({record.memory for record in arrivals})
    purged = {row["memory_id"] for row in await db.fetch(ledger.SQL["purged"], project_id, ids)}
    purged_here = await tombstones.purged_ids(write, ids)
    for words in (record for record in arrivals if record.part == WORDS):
        # A commit has one id in every clone. Whoever purged it unshared never saw a teammate's reasons.
        are_reasons = words.value["kind"] == "change" and not words.is_imported
        if words.memory in purged_here and not are_reasons:
            purged.add(words.memory)
    await ledger.bury(write, list(purged))
    await ledger.order_purge(write, purged)
    left_out = purged | purged_here
    return [record for record in arrivals if record.memory not in left_out]


async def _drop_repeats(write: Write, new: Sequence[Record]) -> None:
    """A project that was imported from an export has the memories, but made its own records of them."""
    histories = await ledger.histories(write.db, write.project.id, {record.memory for record in new})
    repeats = []
    for record in new:
        history = histories[record.memory]
        own = list(history.parts.get(record.part, {}).values())
        if len(own) == 1 and own[0].id in history.unsent and own[0].says_the_same(record):
            repeats.append(own[0].id)
    await ledger.remove(write, repeats)


async def _purge(
    services: Services, project: str, actor: str, purges: Sequence[Record], new: Sequence[Record]
) -> list[str]:
    """Purge what teammates did, and what has escaped a purge here. Gives the memories that were here."""
    async with writing(services, project, actor) as write:
        await ledger.add(write, purges, in_ref=True)
        escaped = await _escaped(write, new)
        await ledger.order_purge(write, escaped)
        ids = list({*escaped, *(record.memory for record in purges)})
        await write.db.execute(ledger.SQL["bury"], write.project.id, ids)
        found = await load(write, ids)
        # The ref has no say over what never leaves this machine, such as a conversation.
        here = [local.memory.id for local in found if local.words or may_be_shared(local.memory)]
        # The others must not come later, as with an import.
        absent = set(ids) - {local.memory.id for local in found} - await tombstones.purged_ids(write, ids)
        if absent:
            await tombstones.add(write, [tombstones.digest("id", id) for id in absent])
            await projects.renew(write.db, write.project)  # tombstones count only once the epoch has moved
    if here:
        await purge.purge(services, project, actor, PurgeIn(ids=here))
    return here


async def _escaped(write: Write, new: Sequence[Record]) -> set[str]:
    """The memories that `purge --text` would have taken, had these records arrived in time.

    What was written after the purge was written on purpose, and may stay, as it would here.
    """
    typed = await tombstones.scrubber(write, typed_only=True)
    holders = [record for record in new if typed.finds(record.value)]
    if not holders:
        return set()
    last_purge = await write.db.fetchval(SQL["last_purge"], write.project.id, _TEAMMATE)
    ids = {record.memory for record in holders if last_purge and record.at <= last_purge}
    here = await read.by_ids(write.db, write.project.id, list(ids))
    return ids - {memory.id for memory in here if typed.finds(vars(memory))}
