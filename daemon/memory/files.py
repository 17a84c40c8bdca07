"""What is recorded about some files or folders, under their present and earlier names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self

from cortex_memory.daemon.memory import read
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.trails import Attempt, Cautions

SQL = load_queries(__name__)
_LIMIT = 20
_REVERTED = f"EXISTS ({SQL['standing_revert']})"


@dataclass(frozen=True)
class Files:
    db: Db
    project_id: int
    names: list[str]
    ids: list[str]  # of the memories that are anchored to them

    @classmethod
    async def find(cls, db: Db, project_id: int, paths: Sequence[str]) -> Self:
        """What is said of a folder holds for its files, and what is said of a file bears on its folder."""
        names = [row["name"] for row in await db.fetch(SQL["earlier_names"], project_id, paths)]
        folders = list({str(folder) for path in paths for folder in PurePosixPath(path).parents})
        return cls(db, project_id, names, await db.fetchval(SQL["anchored"], project_id, names, folders))

    async def newest(self, where: str, *values: Any, limit: int = _LIMIT) -> list[Memory]:
        """The live ones `m` that match `where`, whose parameters start at $3."""
        clauses = f"m.id = ANY($2) AND m.retired IS NULL AND {where} ORDER BY m.at DESC, m.id LIMIT {limit}"
        return await read.select(self.db, self.project_id, clauses, self.ids, *values)

    async def changes(self, limit: int) -> list[Memory]:
        return await self.newest(f"m.kind = 'change' AND NOT {_REVERTED}", limit=limit)

    async def cautions(self) -> Cautions:
        decided = "m.kind = 'decision' OR m.fields -> 'decisions' <> '[]'"
        risky = "m.fields ->> 'category' = 'gotcha' OR m.fields -> 'risks' <> '[]'"
        decisions = await self.newest(f"({decided}) AND NOT {_REVERTED}")
        return Cautions(
            decisions=sorted(decisions, key=lambda memory: memory.kind != "decision"),
            risks=await self.newest(f"({risky}) AND NOT {_REVERTED}"),
            attempts=await self._attempts(),
        )

    async def companions(self) -> list[tuple[str, int, int]]:
        """Each file that often changes with these: its name, how many times, and out of how many."""
        rows = await self.db.fetch(SQL["companions"], self.project_id, self.ids, self.names)
        return [(row["path"], row["together"], row["changes"]) for row in rows]

    async def _attempts(self) -> list[Attempt]:
        tried = await self.newest(f"(m.fields ->> 'category' = 'failed_attempt' OR {_REVERTED})", limit=10)
        pairs = await self.db.fetch(SQL["reverts"], self.project_id, [memory.id for memory in tried])
        reverts = {
            m.id: m for m in await read.by_ids(self.db, self.project_id, [row["source"] for row in pairs])
        }
        by_target = {row["target"]: reverts.get(row["source"]) for row in pairs}
        return [Attempt(memory=memory, revert=by_target.get(memory.id)) for memory in tried]
