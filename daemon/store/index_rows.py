"""Each memory's row in the full-text index, and how its lexemes are spelt.

A commit to `lib/url.c` that says "Fix the leak (#31)" has these:

    fix  leak  31  lib  url  c     the terms of its text, paths, tags and symbols
    /lib/url.c  /lib/  *url.c      each path, the folders around it, and its endings
    =kind=change  =branch=main     what filters match
    #31                            the pull request that others may cite

In the index each starts with the project's id, as in `7:leak`, so a look-up reads no other project's entries.
index_rows.sql writes them, and the functions here spell them for a search.
"""

from collections.abc import Collection, Iterable

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries

SQL = load_queries(__name__)


async def refresh(db: Db, project_id: int, ids: Collection[str]) -> None:
    """Make these memories' rows from what is stored. Call it with the project's write lock."""
    await db.execute(SQL["refresh"], project_id, ids, True)


async def add_missing(db: Db, project_id: int, ids: Collection[str]) -> None:
    """This needs no lock: it replaces no row, and a write replaces what it makes."""
    await db.execute(SQL["refresh"], project_id, ids, False)


def path(name: str) -> str:
    return f"/{name}"


def folder(name: str) -> str:
    return f"/{name}/"


def ending(name: str) -> str:
    return f"*{name}"


def facet(name: str, value: str) -> str:
    return f"={name}={value}"


def any_of(project_id: int, lexemes: Iterable[str]) -> str:
    """A tsquery. Each lexeme is quoted, so no character in one is syntax."""
    escaped = [lexeme.replace("\\", "\\\\").replace("'", "''") for lexeme in lexemes]
    return "(" + " | ".join(f"'{project_id}:{lexeme}'" for lexeme in escaped) + ")"
