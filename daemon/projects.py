"""Finding a project by name."""

from dataclasses import dataclass

from cortex_memory.daemon.postgres.pool import Db

_FIND = "SELECT project_id, name, seq, epoch FROM projects WHERE name = $1"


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
