"""What is recorded about some files or folders, under their present and earlier names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal, Self

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.protocol.memories import Memory, every_spelling
from cortex_memory.protocol.trails import Attempt, Cautions

SQL = load_queries(__name__)
# Hooks never give plain history, and are much quicker for not reading it.
Scope = Literal["all", "written", "written or reverted"]


@dataclass(frozen=True)
class Files:
    db: Db
    project_id: int
    names: list[str]
    ids: list[str]  # of the memories that are anchored to them

    @classmethod
    async def find(cls, db: Db, project_id: int, paths: Sequence[str], scope: Scope = "all") -> Self:
        """What is said of a folder holds for its files, and what is said of a file bears on its folder."""
        names = await every_name(db, project_id, paths)
        folders = list({str(folder) for path in paths for folder in PurePosixPath(path).parents})
        if scope == "all":
            ids = await db.fetchval(SQL["anchored"], project_id, names, folders)
        else:
            ids = await db.fetchval(
                SQL["written"], project_id, names + folders, scope == "written or reverted"
            )
        return cls(db, project_id, names, ids)

    async def newest(self, which: Filter, limit: int = 20) -> list[Memory]:
        """The live ones that `which` picks."""
        if not self.ids:
            return []
        return await read.find(self.db, self.project_id, replace(which, ids=self.ids, live=True), limit=limit)

    async def cautions(self, risks: int = 20) -> Cautions:
        if not self.ids:
            return Cautions()
        db, project_id = self.db, self.project_id
        labels = every_spelling("gotcha"), every_spelling("failed_attempt")
        rows = await db.fetch(SQL["cautions"], project_id, self.ids, *labels, risks)
        ids = list({id for row in rows for id in (row["id"], row["revert"]) if id})
        known = {
            item.id: item for item in await read.items(db, project_id, await read.by_ids(db, project_id, ids))
        }
        totals = {row["point"]: row["total"] for row in rows}
        found = Cautions(more=sum(totals.values()) - len(rows))
        for point, id, revert, _ in rows:
            if id not in known:  # purged just now
                continue
            item = known[id].model_copy(update={"point": point})
            # A change that stands reverted is only an attempt, and one that came back is none.
            if item.kind == "change" and bool(item.reverted_by) != (point == "outcome"):
                continue
            if point == "decided":
                found.decisions.append(item)
            elif point == "risk":
                found.risks.append(item)
            else:
                found.attempts.append(Attempt(memory=item, revert=known.get(revert)))
        return found

    async def companions(self) -> list[tuple[str, int, int]]:
        """Each file that often changes with these: its name, how many times, and out of how many."""
        rows = await self.db.fetch(SQL["companions"], self.project_id, self.ids, self.names)
        return [(row["path"], row["together"], row["changes"]) for row in rows]


async def every_name(db: Db, project_id: int, paths: Sequence[str]) -> list[str]:
    """The paths, and the names that they had before."""
    return [row["name"] for row in await db.fetch(SQL["earlier_names"], project_id, paths)]
