"""Keeps each project's index in step with Postgres, whichever daemon wrote there."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from asyncpg import Record

from cortex_memory.daemon.models.encoder import Space
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search.columns import Floats
from cortex_memory.daemon.search.index import Entry, Index
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.text.citations import own_number

SQL = load_queries(__name__)
IDLE_SECONDS = 3600
PAGE = 250
"""Memories added between two turns of the event loop."""
FACETS = ("kind", "category", "branch", "agent")


@dataclass
class _Follower:
    """An index, and how far along the project's two counters it is."""

    epoch: int
    model: str | None
    index: Index = field(default_factory=Index)
    seq: int = 0
    vector_seq: int | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def serves(self, project: Project, model: str | None) -> bool:
        is_mostly_waste = len(self.index) > 2 * len(self.index.row_of) + 1000
        return self.epoch >= project.epoch and model in (None, self.model) and not is_mostly_waste


class Indexes:
    """An index is changed only on the event loop, so code that does not await sees it stand still."""

    def __init__(self) -> None:
        self._followers: dict[int, _Follower] = {}
        self._timers: dict[int, asyncio.TimerHandle] = {}

    async def current(self, db: Db, project: Project, space: Space | None, vector_seq: int) -> Index:
        """With all that was committed when `project` and `vector_seq` were read."""
        model, follower = space.id if space else None, self._followers.get(project.id)
        if not follower or not follower.serves(project, model):
            follower = self._followers[project.id] = _Follower(project.epoch, model)
        if timer := self._timers.get(project.id):
            timer.cancel()
        self._timers[project.id] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._drop, project.id)
        async with follower.lock:
            if follower.vector_seq is None:  # Memories come with the vectors that they have so far.
                follower.vector_seq = vector_seq
            await _follow_memories(db, project, follower)
            while follower.vector_seq < vector_seq:
                upto = min(vector_seq, follower.vector_seq + PAGE)
                for row in await db.fetch(
                    SQL["vectors"], project.id, follower.model, follower.vector_seq, upto
                ):
                    follower.index.set_vector(row["memory_id"], row["position"], _vector(row["vector"]))
                follower.vector_seq = upto
        return follower.index

    def _drop(self, project_id: int) -> None:
        del self._followers[project_id], self._timers[project_id]


async def _follow_memories(db: Db, project: Project, follower: _Follower) -> None:
    while follower.seq < project.seq:
        upto = min(project.seq, follower.seq + PAGE)
        # The last page is open-ended: a memory revised just now has moved past `project.seq`.
        bound = upto if upto < project.seq else 2**62
        for row in await db.fetch(SQL["memories"], project.id, follower.model, follower.seq, bound):
            if row["retired"] in ("forgotten", "proposed"):
                follower.index.remove(row["id"])
                continue
            follower.index.add(_entry(row))
            for position, vector in enumerate(row["vectors"] or ()):
                if vector:
                    follower.index.set_vector(row["id"], position, _vector(vector))
            upto = max(upto, row["seq"])
        follower.seq = upto


def _entry(row: Record) -> Entry:
    passages: Sequence[tuple[str, bool]] = list(zip(row["terms"] or (), row["asides"] or (), strict=True))
    return Entry(
        id=row["id"],
        at=row["at"].timestamp(),
        passages=[(terms.split(), aside) for terms, aside in passages],
        valid_to=row["valid_to"].timestamp() if row["valid_to"] else np.inf,
        live=row["retired"] is None,
        replaced=row["superseded_by"] is not None,
        standing=_standing(row),
        title_terms=row["title_terms"].split(),
        anchor_terms=f"{row['anchor_terms']} {row['symbol_terms'] or ''}".split(),
        paths=row["paths"],
        facets=[f"{facet}:{row[facet] or ''}" for facet in FACETS],
        names=[*(row["commits"] or ()), *own_number(row["title"])],
        cites=[*row["cites"], *row["targets"]],
    )


def _standing(row: Record) -> float:
    """What someone chose to write down stands above imported commits, and those above raw conversation."""
    if row["kind"] == "episode":
        return -0.3
    if row["retired"] and not row["superseded_by"]:  # one that was replaced ranks for its successor
        return 0.0
    if row["kind"] == "change" and row["origin"] in ("import", "hook"):
        return 0.0
    if row["kind"] == "decision":
        return 1.0
    return 0.35 if row["origin"] == "import" else 0.7  # a page of documentation is about everything


def _vector(sent: bytes) -> Floats:
    """From pgvector's binary form of a halfvec: a header, then big-endian halves."""
    return np.frombuffer(sent, ">f2", offset=4)


_OF_SERVICES: WeakKeyDictionary[Services, Indexes] = WeakKeyDictionary()


def of(services: Services) -> Indexes:
    return _OF_SERVICES.setdefault(services, Indexes())
