"""Projects: finding one by name, renaming it and deleting it."""

from dataclasses import dataclass

import asyncpg

from cortex_memory.daemon import tokens
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.protocol.errors import Conflict, NotFound
from cortex_memory.protocol.teams import ProjectSummary

_FIND = "SELECT project_id, name, seq, epoch FROM projects WHERE name = $1"
_SUMMARIES = """
SELECT name, (SELECT count(*) FROM memories WHERE project_id = p.project_id) AS memories,
    (SELECT at FROM events WHERE project_id = p.project_id AND seq = p.seq) AS written_at
FROM projects p ORDER BY name
"""


@dataclass(frozen=True)
class Project:
    id: int
    name: str
    seq: int
    epoch: int


async def find(db: Db, name: str) -> Project:
    """A project that has no write yet gets the id 0, which matches no row: it reads as empty."""
    row = await db.fetchrow(_FIND, name)
    return Project(*row) if row else Project(0, name, 0, 0)


async def lock(db: Db, name: str) -> Project:
    """Take the project's counter until the transaction ends. The first write creates the project."""
    while not (row := await db.fetchrow(f"{_FIND} FOR NO KEY UPDATE", name)):
        await db.execute("INSERT INTO projects (name) VALUES ($1) ON CONFLICT DO NOTHING", name)
    return Project(*row)


async def existing(db: Db, name: str, *, lock: bool = False) -> Project:
    if row := await db.fetchrow(_FIND + " FOR UPDATE" * lock, name):
        return Project(*row)
    raise NotFound(f"No project {name}. `cortex projects list` shows them.")


async def every(db: Db) -> list[Project]:
    return [Project(*row) for row in await db.fetch("SELECT project_id, name, seq, epoch FROM projects")]


async def summaries(db: Db) -> list[ProjectSummary]:
    return [ProjectSummary(**row) for row in await db.fetch(_SUMMARIES)]


async def renew(db: Db, project: Project) -> None:
    """Have every daemon rebuild what it derived from the project."""
    await db.execute("UPDATE projects SET epoch = epoch + 1 WHERE project_id = $1", project.id)


async def rename(db: Db, project: Project, name: str) -> None:
    try:
        await db.execute("UPDATE projects SET name = $2 WHERE project_id = $1", project.id, name)
    except asyncpg.UniqueViolationError:
        raise Conflict(f"There is a project {name}. Merge into it, or choose another name.") from None
    await tokens.follow_project(db, project.name, name)


async def delete(db: Db, name: str) -> None:
    """Its id is never used again, so nothing derived from it can pass for a later project's."""
    project = await existing(db, name, lock=True)
    await db.execute("DELETE FROM projects WHERE project_id = $1", project.id)
    await tokens.follow_project(db, name, None)
