"""Reading memories back."""

import re
from collections.abc import Sequence
from typing import Any

from asyncpg import Record

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.memories import Memory, Revision
from cortex_memory.protocol.redaction import clean

# All of a memory but its diff, from the table under the name `m`.
COLUMNS = """
m.id, m.kind, m.key, m.title, m.body, m.fields, m.paths, m.tags, m.retired, m.pinned, m.author, m.agent,
m.origin, m.branch, m.session, m.revision, m.at, m.updated_at, m.valid_to, m.superseded_by
"""
_BY_COMMIT = """
SELECT a.value, a.memory_id FROM anchors a JOIN memories m ON (m.project_id, m.id) = ($1, a.memory_id)
WHERE a.project_id = $1 AND a.type = 'commit' AND a.value >= $2 AND a.value < $2 || '~'
ORDER BY a.value, m.retired NULLS FIRST, m.key = a.value DESC, m.at DESC LIMIT 100
"""


def from_row(row: Record) -> Memory:
    return Memory(**row, **row["fields"])


async def select(db: Db, project_id: int, clauses: str, *values: Any, diff: bool = False) -> list[Memory]:
    """The project's memories `m` that match `clauses`, whose parameters start at $2."""
    columns = f"{COLUMNS}, m.diff" if diff else COLUMNS
    query = f"SELECT {columns} FROM memories m WHERE m.project_id = $1 AND {clauses}"
    return [from_row(row) for row in await db.fetch(query, project_id, *values)]


async def by_ids(db: Db, project_id: int, ids: Sequence[str]) -> list[Memory]:
    """Those of `ids` that exist, in the same order."""
    found = {memory.id: memory for memory in await select(db, project_id, "m.id = ANY($2)", ids)}
    return [found[id] for id in ids if id in found]


async def get(db: Db, project_id: int, ref: str) -> Memory:
    """One whole memory, by its id, its key, or the start of a sha."""
    ref = clean(ref)
    if re.fullmatch(r"[0-9a-fA-F]{7,64}", ref):
        commits = await db.fetch(_BY_COMMIT, project_id, ref.lower())
        if commits and not commits[-1]["value"].startswith(commits[0]["value"]):
            raise Invalid(f"More than one commit starts with {ref}. Give more of the sha.")
        ref = commits[0]["memory_id"] if commits else ref
    clauses = "(m.id = $2 OR m.key = $2) ORDER BY m.id = $2 DESC, m.retired NULLS FIRST, m.at DESC LIMIT 1"
    for memory in await select(db, project_id, clauses, ref, diff=True):
        return memory
    raise NotFound(f"No memory {clip(ref, 80)} in this project. Search for it, and use the id of a hit.")


async def revisions(db: Db, project_id: int, memory_id: str) -> list[Revision]:
    query = "SELECT * FROM revisions WHERE project_id = $1 AND memory_id = $2 ORDER BY revision DESC"
    return [Revision(**row) for row in await db.fetch(query, project_id, memory_id)]
