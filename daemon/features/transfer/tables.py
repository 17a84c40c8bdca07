"""What becomes of each table when a project is exported or merged. Every table is named here once."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import Field, create_model

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.records import Record
from cortex_memory.protocol.wire import Instant

SQL = load_queries(__name__)


@dataclass(frozen=True)
class Table:
    """Rows `t` that travel as they are. Their columns and types come from Postgres."""

    name: str
    where: str = "true"
    on_conflict: str = "DO NOTHING"
    same: str | None = None
    """When `t` stands for a `given` row with its key. If it does not, that row is refused. By default, when
    they are equal."""
    shared: str = "true"
    """Those that a reader who may not see the personal scope gets."""


# By the `record` of their lines. They follow the memories, in this order.
CARRIED = {
    "revision": Table("revisions"),
    "anchor": Table(
        "anchors", where=SQL["anchor_is_not_implied"], on_conflict=SQL["anchor_gains_detail"], same="true"
    ),
    "document_source": Table("document_sources", same="true"),
    "link": Table("links"),
    "alias": Table("aliases"),
    "reading": Table("readings", same="true"),
    "unread_part": Table("unread_parts", same="true"),
    "session": Table("sessions", on_conflict=SQL["session_has_grown"], same="true"),
    "message": Table("messages", same=SQL["message_is_same"]),
    "injection": Table("injections", shared=SQL["injection_quotes_this_project_only"]),
    "finding": Table("findings", on_conflict=SQL["finding_gains_outcome"], same="true"),
    "use": Table("uses", on_conflict=SQL["use_was_helpful"], same="true"),
    "offer": Table("offers", same="true"),
    "tombstone": Table("tombstones"),
}
# Rebuilt from what is carried.
DERIVED = {"headings", "passages", "index_rows", "term_counts", "vector_signs", "recall_state", "comparisons"}
# Clients notice that these are missing, and send them again.
FROM_GIT = {
    "fingerprinted",
    "footprints",
    "sharing",
    "shared_memories",
    "shared_records",
    "surveys",
    "surveyed_files",
    "surveyed_memories",
    "surveyed_places",
}
TRANSIENT = {"jobs", "claims", "dry_runs"}
OF_THE_STORE = {"projects", "events"}  # a backup keeps them, and a merge moves the audit log

_TYPES: dict[str, Any] = {
    "text": str,
    "text[]": list[str],
    "boolean": bool,
    "integer": Annotated[int, Field(ge=-(2**31), lt=2**31)],
    "bigint": Annotated[int, Field(ge=-(2**63), lt=2**63)],
    "timestamp with time zone": Instant,
    "jsonb": dict[str, Any],
}


@dataclass(frozen=True)
class Shape:
    """How one table's rows are checked, read and stored. $1 is the project.

    $2 is the rows to insert, or whether to select those that are not `shared`.
    """

    model: type[Record]
    select: str
    insert: str
    clashes: str  # whether any of the rows, after the insert, has no stored row that stands for it


async def shapes(db: Db) -> dict[str, Shape]:
    """By record name."""
    rows = await db.fetch(SQL["columns"], [table.name for table in CARRIED.values()])
    return {
        record: _shape(table, tuple(row[1:] for row in rows if row[0] == table.name))
        for record, table in CARRIED.items()
    }


@cache
def _shape(table: Table, columns: tuple[tuple[str, str, bool, bool], ...]) -> Shape:
    fields: dict[str, Any] = {
        name: (_TYPES[type], ...) if required else (_TYPES[type] | None, None)
        for name, type, required, _ in columns
    }
    names = ", ".join(f'"{name}"' for name in fields)
    key_names = [name for name, _, _, in_key in columns if in_key]
    key = ", ".join(f'"{name}"' for name in key_names)
    same_key = " AND ".join(f't."{name}" = given."{name}"' for name in key_names)
    same = table.same or " AND ".join(f't."{name}" IS NOT DISTINCT FROM given."{name}"' for name in fields)
    return Shape(
        create_model(table.name, __base__=Record, **fields),
        f"SELECT {names} FROM {table.name} t WHERE project_id = $1 AND {table.where} "
        f"AND ($2 OR {table.shared}) ORDER BY {key}",
        f"INSERT INTO {table.name} AS t (project_id, {names}) SELECT $1, {names} "
        f"FROM jsonb_populate_recordset(NULL::{table.name}, $2) ON CONFLICT {table.on_conflict}",
        f"SELECT true FROM jsonb_populate_recordset(NULL::{table.name}, $2) given WHERE NOT EXISTS "
        f"(SELECT FROM {table.name} t WHERE t.project_id = $1 AND {same_key} AND {same} OFFSET 0)",
    )
