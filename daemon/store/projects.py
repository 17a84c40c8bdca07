"""Projects: finding one by name, renaming it and deleting it."""

from dataclasses import dataclass

import asyncpg

from cortex_memory.daemon.auth import tokens
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.teams import ProjectSummary

SQL = load_queries(__name__)


@dataclass(frozen=True)
class Project:
    id: int
    name: str
    seq: int
    epoch: int


async def find(db: Db, name: str) -> Project:
    """A project that has no write yet gets the id 0, which matches no row: it reads as empty."""
    if row := await db.fetchrow(SQL["find"], name):
        return Project(*row)
    await _refuse_other_case(db, name)
    return Project(0, name, 0, 0)


async def lock(db: Db, name: str) -> Project:
    """Take the project's counter until the transaction ends. The first write creates the project."""
    while not (row := await db.fetchrow(SQL["lock_counter"], name)):
        await _refuse_other_case(db, name)
        await db.execute("INSERT INTO projects (name) VALUES ($1) ON CONFLICT DO NOTHING", name)
    return Project(*row)


async def _refuse_other_case(db: Db, name: str) -> None:
    """`Shop` beside `shop` is a slip. It would read as empty, and its first write would split the memory."""
    if other := await db.fetchval(SQL["other_case"], name):
        raise Invalid(
            f"There is no project {name}, but there is {other}, and names are case-sensitive. "
            f"Use {other}, or run `cortex projects rename {other} {name}`."
        )


async def existing(db: Db, name: str, *, lock: bool = False) -> Project:
    if row := await db.fetchrow(SQL["lock_whole"] if lock else SQL["find"], name):
        return Project(*row)
    raise NotFound(f"No project {name}. `cortex projects list` shows them.")


async def every(db: Db) -> list[Project]:
    return [Project(*row) for row in await db.fetch("SELECT project_id, name, seq, epoch FROM projects")]


async def last_written(db: Db) -> Project | None:
    row = await db.fetchrow(SQL["last_written"])
    return Project(*row) if row else None


async def summaries(db: Db) -> list[ProjectSummary]:
    return [ProjectSummary(**row) for row in await db.fetch(SQL["summaries"])]


async def renew(db: Db, project: Project) -> None:
    """Marks that rows have vanished or moved, so that a job which read them earlier can tell."""
    await db.execute("UPDATE projects SET epoch = epoch + 1 WHERE project_id = $1", project.id)


async def rename(db: Db, project: Project, name: str) -> None:
    try:
        await db.execute("UPDATE projects SET name = $2 WHERE project_id = $1", project.id, name)
    except asyncpg.UniqueViolationError:
        raise Conflict(f"There is a project {name}. Merge into it, or choose another name.") from None
    await tokens.rescope(db, project.name, name)


async def delete(db: Db, name: str) -> None:
    """Its id is never used again, so nothing derived from it can pass for a later project's."""
    project = await existing(db, name, lock=True)
    await db.execute("DELETE FROM projects WHERE project_id = $1", project.id)
    await tokens.rescope(db, name, None)
