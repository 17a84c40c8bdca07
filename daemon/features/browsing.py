"""For a person who browses: what was recorded lately, and which agent, branch or path they mean."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Self

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.protocol.items import Items
from cortex_memory.protocol.memories import Memory

SQL = load_queries(__name__)
SUGGESTIONS = 5


def active_at(memory: Memory) -> datetime:
    """What `Order.LAST_ACTIVE` sorts by. A reason given today for an old commit is today's news."""
    return memory.at if memory.origin == "import" else memory.updated_at


async def activity(db: Db, project_id: int, which: Filter, before: str | None, limit: int) -> Items:
    if which.live:
        which, order = replace(which, active_before=before), Order.LAST_ACTIVE
    else:  # whoever looks for something to restore wants what was retired last, however old it is
        which, order = replace(which, written_before=before), Order.LAST_WRITTEN
    found = await read.find(db, project_id, which, order, limit + 1)
    items = await read.items(db, project_id, found[:limit])
    return Items(memories=items, next=items[-1].id if len(found) > limit else None)


async def writers(db: Db, project_id: int) -> dict[str, list[str]]:
    """The values in use, under `agent` and `branch`."""
    rows = await db.fetch(SQL["writers"], project_id)
    found = {}
    for column in ("agent", "branch"):
        found[column] = sorted({row[column] for row in rows if row[column]})
    return found


@dataclass(frozen=True)
class Guess:
    """What a typed name stands for. If no one name fits, `meant` is None and `near` may have some."""

    typed: str
    meant: str | None
    near: list[str] = field(default_factory=list)

    @property
    def value(self) -> str:
        return self.meant or self.typed

    @classmethod
    def among(cls, typed: str, fitting: Collection[str]) -> Self:
        if len(fitting) == 1:
            return cls(typed, next(iter(fitting)))
        return cls(typed, None, sorted(fitting)[:SUGGESTIONS])


def guess_name(typed: str, known: Collection[str]) -> Guess:
    """`Codex` is `codex`, and `claude` is `claude-code` unless another name holds it too."""
    if typed in known:
        return Guess(typed, typed)
    lower = typed.lower()
    fitting = [name for name in known if name.lower() == lower]
    fitting = fitting or [name for name in known if lower in name.lower()]
    if fitting:
        return Guess.among(typed, fitting)
    return Guess(typed, None, get_close_matches(typed, known, SUGGESTIONS))


@dataclass(frozen=True)
class KnownPaths:
    """The files that memories name, and the folders above them."""

    every: set[str]
    latest: set[str]  # without those that were renamed since

    @classmethod
    async def load(cls, db: Db, project_id: int) -> Self:
        known = cls(set(), set())
        for path, renamed in await db.fetch(SQL["paths"], project_id):
            with_folders = [path, *map(str, PurePosixPath(path).parents)]
            known.every.update(with_folders)
            if not renamed:
                known.latest.update(with_folders)
        return known

    def guess(self, typed: str) -> Guess:
        """`core.py` is `src/click/core.py` if only that path ends so. A rename's old name is no rival."""
        path = typed.replace("\\", "/").removeprefix("./").strip("/") or "."
        lower = path.lower()
        for paths in (self.latest, self.every):
            if path in paths:
                return Guess(typed, path)
            if fitting := [each for each in paths if f"/{each.lower()}".endswith(f"/{lower}")]:
                return Guess.among(typed, fitting)

        near = [each for each in self.latest if lower in each.lower()]
        if not near:
            names = {each: each.rpartition("/")[2] for each in self.latest}
            alike = get_close_matches(lower.rpartition("/")[2], set(names.values()), n=2, cutoff=0.8)
            near = [each for each, name in names.items() if name in alike]
        return Guess(typed, None, sorted(near, key=lambda each: (len(each), each))[:SUGGESTIONS])
