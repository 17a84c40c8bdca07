"""Making records of what was done here. A memory is compared with how it stood at the last sync."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from typing import Any, cast

from asyncpg import Record as Row

from cortex_memory.daemon.features.sharing import ledger, records
from cortex_memory.daemon.features.sharing.records import WORDS, History, Part, Record
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.write import Write
from cortex_memory.daemon.text.scrubbing import everywhere
from cortex_memory.protocol.curation import editable
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.memories import FOCUS, WRITTEN, Memory
from cortex_memory.protocol.sharing import Sender

SQL = load_queries(__name__)
_AT_ONCE = 500


@dataclass
class Local:
    """A memory as it stands here."""

    memory: Memory
    parts: dict[Part, Any]  # without those that are unset
    words: bytes | None  # the record that its words were from at the last sync, if it has taken part in one
    before: dict[str, str]  # the digests of its parts at that time

    @property
    def digests(self) -> dict[str, str]:
        return {" ".join(part): records.digest(value) for part, value in self.parts.items()}


def may_be_shared(memory: Memory) -> bool:
    if memory.kind not in records.FIELDS or memory.retired == "proposed" or memory.agent in records.DERIVERS:
        return False
    if memory.kind == "change":
        return bool(memory.sha) and memory.origin in (*WRITTEN, "import")
    # The focus is what one person is working on.
    return memory.origin in WRITTEN and (memory.kind, memory.key) != ("commitment", FOCUS)


async def capture(write: Write, sender: Sender) -> list[str]:
    """Make records of all that was done since the last call. Gives notices of what cannot be shared."""
    db, project = write.db, write.project
    seq = await db.fetchval(SQL["cursor"], project.id)
    if seq == project.seq:
        return []
    ids = [row["id"] for row in await db.fetch(SQL["touched"], project.id, seq or 0)]
    notices = []
    for start in range(0, len(ids), _AT_ONCE):
        notices += await _capture(write, ids[start : start + _AT_ONCE], sender)
    await db.execute(SQL["advance"], project.id, project.seq)
    return notices


async def _capture(write: Write, ids: Sequence[str], sender: Sender) -> list[str]:
    changed = []
    for local in await load(write, ids):
        if may_be_shared(local.memory) and _is_worth_sharing(local) and local.digests != local.before:
            changed.append(local)
    histories = await ledger.histories(write.db, write.project.id, [local.memory.id for local in changed])

    made: list[Record] = []
    outdated: list[bytes] = []
    done, notices = [], []
    for local in changed:
        history = histories[local.memory.id]
        try:
            new = [_record(write, local, part, history, sender) for part in _changed_parts(local, history)]
        except CortexError as error:
            notices.append(f"{local.memory.id} cannot be shared until it is edited. {error}")
            continue
        for record in new:
            if draft := _unsent_draft(history, record.part):
                outdated.append(draft.id)
            if record.part == WORDS:
                local.words = record.id
        made += new
        done.append(local)
    await ledger.remove(write, outdated)
    await ledger.add(write, made, in_ref=False)
    await mark_synced(write, done)
    return notices


def _is_worth_sharing(local: Local) -> bool:
    """Each clone imports commits for itself. One travels only once someone has retired or pinned it."""
    if local.memory.origin != "import" or local.words:
        return True
    return any(type in ("forgotten", "superseded", "pinned") for type, _ in local.parts)


def _changed_parts(local: Local, history: History) -> list[Part]:
    now, changed = local.digests, []
    for name in now.keys() | local.before.keys():
        part = cast(Part, tuple(name.split(" ", 1)))
        value = local.parts.get(part)
        if now.get(name) == local.before.get(name):
            continue
        if part != WORDS and history.winner(part) and value == history.value(*part):
            continue
        if part[0] == "commit" and not value:  # a commit that has stood for a change always will have
            continue
        # Two clones may each follow a rebased commit to the sha on their own branch, and back, for ever.
        if part[0] == "key" and local.memory.kind == "change":
            earlier = [record for record in history.ranked(part) if record.id not in history.unsent]
            if any(record.value == value for record in earlier) and not _unsent_draft(history, part):
                continue
        changed.append(part)
    return changed


def _unsent_draft(history: History, part: Part) -> Record | None:
    """The record that a new one takes the place of, so that what was corrected before a sync never leaves."""
    winner = history.winner(part)
    return winner if winner and winner.id in history.unsent else None


def _record(write: Write, local: Local, part: Part, history: History, sender: Sender) -> Record:
    parent = None
    if draft := _unsent_draft(history, part):
        parent = draft.parent
    elif winner := history.winner(part):
        parent = winner.id
    value, at = local.parts.get(part), write.now
    if part == WORDS:
        memory = local.memory
        value = local.parts[WORDS] | {"author": memory.author, "agent": memory.agent}
        value |= {"repository": memory.repository} if memory.repository else {}
        at = memory.updated_at
    if part[0] in ("words", "key"):
        value = everywhere(value, partial(_without_folders, folders=sender.folders))
    return records.make(local.memory.id, part, value, parent, sender.name, at)


def _without_folders(text: str, folders: Mapping[str, str]) -> str:
    """`/home/ann/shop/pay.py` becomes `./pay.py`, and `/home/ann/notes` becomes `~/notes`."""
    for folder in sorted(folders, key=len, reverse=True):
        if folder in text:
            pieces = re.split(rf"(?<![\w.-]){re.escape(folder)}(?![\w-]|\.\w)", text)
            text = folders[folder].join(pieces)
    return text


async def load(write: Write, ids: Sequence[str]) -> list[Local]:
    rows = {row["id"]: row for row in await write.db.fetch(SQL["beside"], write.project.id, ids)}
    found = []
    for memory in await read.by_ids(write.db, write.project.id, ids):
        row = rows[memory.id]
        found.append(Local(memory, _parts(memory, row), row["words"], json.loads(row["digests"] or "{}")))
    return found


def _parts(memory: Memory, beside: Row) -> dict[Part, Any]:
    parts: dict[Part, Any] = {
        WORDS: _words(memory, beside["anchors"]),
        ("key", ""): memory.sha or (memory.key if memory.key != memory.id else None),
        ("forgotten", ""): memory.retired == "forgotten",
        ("pinned", ""): memory.pinned,
    }
    # An imported commit that gave way to the memory of the same commit is this clone's own affair.
    if memory.origin != "import" or beside["successor_kind"] != "change":
        parts["superseded", ""] = memory.superseded_by
    for link in beside["links"]:
        parts["link", link] = link.split()[0] in records.LINK_TYPES
    for sha in beside["commits"]:
        parts["commit", sha] = sha != memory.sha
    for edit in beside["settled"]:
        parts["settled", edit] = True
    return {part: value for part, value in parts.items() if value}


def _words(memory: Memory, anchors: list[dict[str, Any]]) -> dict[str, Any]:
    title, body = ("what", "why") if memory.kind == "change" else ("title", "body")
    return editable(memory) | {
        "kind": memory.kind,
        title: memory.title,
        body: memory.body,
        "paths": list(filter(records.is_inside, memory.paths)),
        "tags": memory.tags,
        "anchors": [anchor for anchor in anchors if records.is_inside(anchor["value"])],
        "at": memory.at.astimezone(UTC),
        "origin": memory.origin,
    }


async def mark_synced(write: Write, memories: Sequence[Local]) -> None:
    """From now on, only what differs from these counts as done here."""
    if rows := [(local.memory.id, local.words, records.encoded(local.digests)) for local in memories]:
        await write.db.execute(SQL["mark_synced"], write.project.id, *zip(*rows, strict=True))


async def mark_part_synced(write: Write, local: Local, part: Part) -> None:
    name = " ".join(part)
    digests = local.before | {name: local.digests.get(name, "")}
    kept = records.encoded({name: digest for name, digest in digests.items() if digest})
    if local.words:
        await write.db.execute(SQL["mark_synced"], write.project.id, [local.memory.id], [local.words], [kept])
