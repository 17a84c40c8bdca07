"""What a purge would touch. This only reads, so a dry run holds up no writer."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from cortex_memory.daemon.features.conversations.episodes import is_copy, is_stretch
from cortex_memory.daemon.features.purging import sweep
from cortex_memory.daemon.features.purging.sweep import Found, holds
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.text import scrubbing
from cortex_memory.daemon.text.spelling import spelling
from cortex_memory.protocol import traces
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.curation import PurgeIn
from cortex_memory.protocol.memories import Memory, Revision

SQL = load_queries(__name__)
# These only repeat what is counted elsewhere, and grow with every hook. They are no part of the reach.
_ECHOES = ("events", "injections", "claims", "jobs")

Place = tuple[str, int]  # of a message: its conversation and its number


@dataclass
class Reach:
    text: list[str]  # the spellings of the text that was asked for
    own: list[str] = field(default_factory=list)  # the own words of the memories that were asked for
    shared: list[str] = field(default_factory=list)  # their other lines, which stay
    memories: list[Memory] = field(default_factory=list)
    earlier: list[Revision] = field(default_factory=list)
    episodes: list[Memory] = field(default_factory=list)  # copies of conversations, which lose the words
    quoted_by: list[str] = field(default_factory=list)
    blanked: set[Place] = field(default_factory=set)
    injections: set[Place] = field(default_factory=set)  # those that are blanked
    edits: list[tuple[Found, dict[str, Any]]] = field(default_factory=list)
    deletions: list[Found] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return [memory.id for memory in self.memories]

    @property
    def sought(self) -> list[str]:
        return sorted({*self.text, *traces.spellings(self.own)}, key=len, reverse=True)

    @property
    def rows(self) -> list[Found]:
        return [*(row for row, _ in self.edits), *self.deletions]

    @property
    def messages(self) -> set[Place]:
        changed = {(row.key["session_id"], row.key["n"]) for row in self.rows if row.table == "messages"}
        return self.blanked | changed

    @property
    def others(self) -> dict[str, int]:
        tables = [row.table for row in self.rows if row.table not in ("messages", "injections")]
        edited = {(row.key["session_id"], row.key["n"]) for row in self.rows if row.table == "injections"}
        return Counter(tables + ["injections"] * len(self.injections | edited))

    def digests(self, spooled: Sequence[str]) -> set[int]:
        """One for each thing that is touched, by which to see that a later reach is larger."""
        things: list[object] = [*self.ids, *self.own, *self.messages, *spooled]
        things += [episode.id for episode in self.episodes]
        things += [(row.table, row.key) for row in self.rows if row.table not in (*_ECHOES, "messages")]
        return {int.from_bytes(hashlib.sha256(repr(thing).encode()).digest()[:7]) for thing in things}


async def survey(db: Db, project_id: int, ask: PurgeIn, named: Sequence[str], lock: bool) -> Reach:
    """`named` are the ids that `ask.ids` stand for. With `lock`, the rows stay as they were found."""
    reach = Reach(text=traces.spellings([ask.text] if ask.text else []))
    # With text alone to go by, the rest of a memory that holds it is no secret.
    await _take(db, project_id, reach, named)
    purges_talk = any(memory.kind == "episode" for memory in reach.memories)
    wordings: list[traces.Wording] = [*reach.memories, *reach.earlier]
    shared = traces.common_lines(wordings)
    candidates = [line for line in traces.lines(wordings) if line not in shared]
    found = await sweep.find(db, project_id, [*reach.text, *traces.spellings(candidates)], lock)

    holders = _by_memory(found)
    others = await read.by_ids(db, project_id, [id for id in holders if id not in reach.ids])
    await _take(db, project_id, reach, [m.id for m in others if _goes(m, holders[m.id], reach.text)])
    gone = set(reach.ids)
    others = [memory for memory in others if memory.id not in gone]

    # A conversation repeats a note that was made in it, which does not make the note's lines common.
    for memory in others:
        if purges_talk or not is_copy(memory):
            shared |= _whole_lines(holders[memory.id]).intersection(candidates)
    reach.shared = [line for line in traces.lines(wordings) if line in shared]
    reach.own = traces.own_words(wordings, shared)

    sought = reach.sought
    reach.quoted_by = [memory.id for memory in others if not is_copy(memory)]
    reach.episodes = [memory for memory in others if is_copy(memory) and holds(holders[memory.id], sought)]
    for row in found:
        if row.table not in ("memories", "revisions") and row.key.get("memory_id") not in gone:
            _plan(reach, row, sought)
    if ask.text:
        await _add_other_names(db, project_id, reach, ask.text, lock)
    await _add_blanked(db, project_id, reach)
    return reach


async def first_stored(db: Db, project_id: int, reach: Reach) -> datetime | None:
    """Since when a backup may hold some of it."""
    sessions, numbers = [session for session, _ in reach.messages], [n for _, n in reach.messages]
    is_of_unknown_age = any(row.table not in ("messages", "sessions", *_ECHOES) for row in reach.rows)
    since: datetime | None = await db.fetchval(
        SQL["first_stored"], project_id, reach.ids, sessions, numbers, is_of_unknown_age
    )
    return since


async def _take(db: Db, project_id: int, reach: Reach, ids: Sequence[str]) -> None:
    """Add these memories, and what a model or `reflect` wrote from them."""
    derived = [row["id"] for row in await db.fetch(SQL["derived"], project_id, ids)]
    known = set(reach.ids)
    new = [id for id in dict.fromkeys([*ids, *derived]) if id not in known]
    reach.memories += await read.by_ids(db, project_id, new)
    reach.earlier += [Revision(**row) for row in await db.fetch(SQL["revisions"], project_id, new)]


def _by_memory(found: Sequence[Found]) -> dict[str, list[dict[str, Any]]]:
    """The words of each memory, and of its earlier wordings, that hold something sought."""
    holders = defaultdict(list)
    for row in found:
        if row.table == "memories":
            holders[row.key["id"]].append(row.words | {"id": None})
        elif row.table == "revisions":
            holders[row.key["memory_id"]].append(row.words)
    return dict(sorted(holders.items()))


def _goes(memory: Memory, words: list[dict[str, Any]], text: Sequence[str]) -> bool:
    """Whether the text takes this memory with it. A stretch stays for as long as its conversation does."""
    return holds(memory.session if is_stretch(memory) else words, text)


def _whole_lines(words: list[dict[str, Any]]) -> set[str]:
    """What a memory says itself, as against what it quotes in the middle of a sentence."""
    lines: set[str] = set()
    for text in sweep.strings(words):
        lines.update(traces.pieces(text))
    for wording in words:
        for line in (wording.get("diff") or "").splitlines():
            lines.update(traces.pieces(line[1:]))
    return lines


def _plan(reach: Reach, row: Found, sought: Sequence[str]) -> None:
    """A row goes if the text is in its key. Otherwise it loses the words."""
    if row.table == "anchors" and row.words["detail"] == "fact":  # made from the fact, like its search terms
        return
    values = {}
    for name, value in row.words.items():
        # A memory's lines are looked for in prose only: not in names, or in the feed of other memories.
        is_prose = name not in row.unique and name != "change"
        unwanted = sought if is_prose else reach.text
        if not holds(value, unwanted):
            continue
        if name in row.key:
            reach.deletions.append(row)
            return
        if name in row.unique:
            values[name] = scrubbing.stand_in(value)
        else:
            values[name] = scrubbing.everywhere(value, partial(traces.without, sought=unwanted))
    if values:
        reach.edits.append((row, values))


async def _add_other_names(db: Db, project_id: int, reach: Reach, text: str, lock: bool) -> None:
    """An entity's other name is stored as it is spelt: `Ann Lee` as `annlee`."""
    for row in await sweep.find(db, project_id, [spelling(text)], lock, only=["aliases"]):
        if row.key["type"] != "path" and spelling(text) in row.words.values() and row not in reach.deletions:
            reach.deletions.append(row)


async def _add_blanked(db: Db, project_id: int, reach: Reach) -> None:
    """The messages that go whole: those of a purged stretch, and whatever shows a purged memory."""
    rows = await db.fetch(SQL["replies"], project_id, reach.ids) if reach.ids else []
    for memory in filter(is_stretch, reach.memories):
        cited = Citation.parse(memory.key)
        rows += await db.fetch(SQL["cited"], project_id, cited.session, cited.first, cited.last)
    reach.blanked = {(row["session_id"], row["n"]) for row in rows}
    if quoted := [*reach.ids, *(episode.id for episode in reach.episodes)]:
        reach.injections = set(map(tuple, await db.fetch(SQL["injections"], project_id, quoted)))
