"""Which of a project's memories to read, as a value. Only this module turns one into SQL."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import Enum
from typing import Any


def _asks(condition: str) -> Any:
    """A field that adds `condition` unless it is None. `{0}` stands for its value."""
    return field(default=None, metadata={"condition": condition})


def _active_at(row: str) -> str:
    """When a memory was last worded, or for imported history when it happened. An index has this."""
    return f"(CASE WHEN {row}.origin = 'import' THEN {row}.at ELSE {row}.updated_at END)"


class Order(Enum):
    NEWEST = "m.at DESC, m.first_seq DESC, m.id DESC"
    OLDEST = "m.at, m.first_seq, m.id"
    LAST_WRITTEN = "m.seq DESC"
    LAST_ACTIVE = f"{_active_at('m')} DESC, m.first_seq DESC, m.id DESC"
    SOONEST_DUE = "(m.fields ->> 'due')::timestamptz, m.id"
    LAST_HELD = "m.at DESC, m.valid_to DESC, m.id"  # of two facts from one instant, the one that lasted
    ID = "m.id"


@dataclass(frozen=True, kw_only=True)
class Filter:
    """`Filter(kinds=["decision"], live=True)`. What it cannot say goes into a named query of its own."""

    ids: Collection[str] | None = _asks("m.id = ANY({0})")
    ids_after: str | None = _asks("m.id > {0}")
    keys: Collection[str] | None = _asks("m.key = ANY({0})")
    kinds: Collection[str] | None = _asks("m.kind = ANY({0})")
    categories: Collection[str] | None = _asks(  # a rejected decision is a dead end too
        "(m.fields ->> 'category' = ANY({0}) "
        "OR m.kind = 'decision' AND m.status = 'rejected' AND 'failed_attempt' = ANY({0}))"
    )
    origins: Collection[str] | None = _asks("m.origin = ANY({0})")
    statuses: Collection[str] | None = _asks("m.status = ANY({0})")
    other_statuses: Collection[str] | None = _asks("m.status <> ALL({0})")
    other_retirements: Collection[str] | None = _asks("coalesce(m.retired, '') <> ALL({0})")
    live: bool | None = _asks("(m.retired IS NULL) = {0}")
    replaced: bool | None = _asks("(m.superseded_by IS NOT NULL) = {0}")
    has_paths: bool | None = _asks("(cardinality(m.paths) > 0) = {0}")
    agent: str | None = _asks("m.agent = {0}")
    other_agents: str | None = _asks("m.agent IS DISTINCT FROM {0}")
    branches: Collection[str] | None = _asks("coalesce(m.branch, '') = ANY({0})")
    session: str | None = _asks("m.session = {0}")
    since: datetime | None = _asks("m.at >= {0}")
    until: datetime | None = _asks("m.at < {0}")
    due_before: datetime | None = _asks("(m.fields ->> 'due')::timestamptz < {0}")
    older_than: str | None = _asks(
        "(m.at, m.first_seq, m.id) < ("
        "coalesce((SELECT at FROM memories WHERE project_id = {project} AND id = {0}), 'infinity'), "
        "(SELECT first_seq FROM memories WHERE project_id = {project} AND id = {0}), {0})"
    )
    active_before: str | None = _asks(
        f"({_active_at('m')}, m.first_seq, m.id) < (SELECT {_active_at('c')}, c.first_seq, c.id "
        "FROM memories c WHERE c.project_id = {project} AND c.id = {0})"
    )
    written_before: str | None = _asks(
        "m.seq < (SELECT seq FROM memories WHERE project_id = {project} AND id = {0})"
    )
    pinned_only: bool = False

    def where(self, project_id: int) -> tuple[str, list[Any]]:
        """The condition on the memories `m`, and its parameters."""
        values: list[Any] = [project_id]
        conditions = ["m.project_id = $1"]
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None and each.metadata:
                values.append(value)
                conditions.append(each.metadata["condition"].format(f"${len(values)}", project="$1"))
        # These are spelt out, since Postgres picks a partial index only for a condition that it can see.
        if self.pinned_only:
            conditions.append("m.pinned")
        if self.live is False:
            conditions.append("m.retired IS NOT NULL")
        if self.kinds is not None and "change" not in self.kinds:
            conditions.append("m.kind <> 'change'")
        return " AND ".join(conditions), values
