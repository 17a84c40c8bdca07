"""The one write path: a memory, its revisions, anchors, passages, events and jobs in one transaction."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import index_rows, jobs, merge, passages, projects, validity
from cortex_memory.daemon.store.services import Services
from cortex_memory.protocol.memories import Memory

SQL = load_queries(__name__)

# A memory's id, an anchor's type and value, and its detail.
AnchorRow = tuple[str, str, str, str | None]


@dataclass(frozen=True)
class Step:
    """One memory going from one state to the next, and how the audit log words it."""

    before: Memory | None
    after: Memory
    action: str
    note: str | None = None
    request_id: str | None = None
    at: datetime | None = None  # when it was written, if that was before now


@dataclass
class Write:
    """An open transaction that holds its project's counter. Get one from `writing`."""

    db: Db
    project: projects.Project
    actor: str
    now: datetime
    events: list[dict[str, Any]] = field(default_factory=list)
    jobs: set[str] = field(default_factory=set)
    to_index: set[str] = field(default_factory=set)
    """Ids of the memories whose index rows are made anew as the write ends."""

    def log(self, action: str, memory_id: str | None = None, note: str | None = None, **more: Any) -> int:
        """Add an event to the audit log, and give its seq."""
        seq = self.project.seq + len(self.events) + 1
        event = {"seq": seq, "action": action, "memory_id": memory_id, "actor": self.actor, "note": note}
        self.events.append(event | {"at": self.now} | more)
        return seq

    async def amend(self, memory: Memory, action: str, note: str | None = None, **values: Any) -> Memory:
        """Change attributes of a memory that was read in this transaction."""
        after = merge.amended(memory, values, self.now)
        if after is memory:
            return memory
        return (await self.apply([Step(memory, after, action, note)])).get(after.id, after)

    async def apply(self, steps: Sequence[Step]) -> dict[str, Memory]:
        """Store steps. Every change to a memory's row goes through here.

        Gives the facts, by id, that have ended or hold again as a result.
        """
        await self._store(steps)
        facts = [step for step in steps if step.after.kind == "fact"]
        if not facts:
            return {}
        await validity.anchor(self, list({step.after.id: step.after for step in facts}.values()))
        return await self.update_ends([fact for step in facts for fact in (step.before, step.after) if fact])

    async def update_ends(self, facts: Sequence[Memory]) -> dict[str, Memory]:
        """Bring up to date the ends of the facts that share a subject and predicate with these."""
        steps = []
        for fact, end in await validity.corrections(self, facts):
            has_ended = end is not None and end <= self.now
            ending = {"valid_to": end, "retired": "superseded" if has_ended else None}
            action = "ended" if has_ended else "reinstated"
            if end and not has_ended:  # by a fact that is dated ahead
                action = "due to end"
                self.jobs.add("expire")
            steps.append(Step(fact, merge.amended(fact, ending, self.now), action))
        await self._store(steps)
        return {step.after.id: step.after for step in steps}

    async def _store(self, steps: Sequence[Step]) -> None:
        if not steps:
            return
        rows = {}
        for step in steps:
            more = {"request_id": step.request_id, "change": _change_event(step), "at": step.at or self.now}
            seq = self.log(step.action, step.after.id, step.note, **more)
            rows[step.after.id] = _row(step.after) | {"seq": seq}
        # Retired rows go first: each may free a key that a later row takes.
        ordered = sorted(rows.values(), key=lambda row: row["superseded_by"] is None)
        await self.db.execute(SQL["memories"], self.project.id, ordered)
        self.to_index.update(rows)

        earlier = [s.before for s in steps if s.before and s.before.revision != s.after.revision]
        if earlier:
            await self.db.execute(SQL["revisions"], self.project.id, [_row(memory) for memory in earlier])
            await self.db.execute(SQL["drop_old_paths"], self.project.id, [memory.id for memory in earlier])
        reworded = {
            s.after.id: s.after for s in steps if not s.before or s.before.revision != s.after.revision
        }
        if reworded:
            await self.anchor(anchor for memory in reworded.values() for anchor in _anchors(memory))
            await passages.replace(self.db, self.project.id, list(reworded.values()))
            self.jobs.add("embed")

    async def forget_places(self, ids: Sequence[str]) -> None:
        """For memories whose paths are given anew."""
        if ids:
            await self.db.execute(SQL["drop_places"], self.project.id, ids)

    async def anchor(self, anchors: Iterable[AnchorRow]) -> None:
        if distinct := {anchor[:3]: anchor for anchor in anchors}:
            await self.db.execute(SQL["anchors"], self.project.id, *zip(*distinct.values(), strict=True))
            self.to_index.update(id for id, type, _ in distinct if type in ("symbol", "entity"))


@asynccontextmanager
async def writing(
    services: Services, project: str, actor: str, dry_run: bool = False
) -> AsyncIterator[Write]:
    """Writes to one project take turns. Call no model and no network while one is open."""
    async with services.pool.turn(project), services.pool.transaction() as db:
        write = Write(db, await projects.lock(db, project), actor, datetime.now(UTC))
        if dry_run:
            await db.execute("SAVEPOINT dry_run")
        yield write
        if dry_run:
            await db.execute("ROLLBACK TO dry_run")
            return
        if write.to_index:
            await index_rows.refresh(db, write.project.id, write.to_index)
            write.jobs.add("index")
        if write.events:
            await db.execute(SQL["events"], write.project.id, write.events, write.events[-1]["seq"])
        if services.redis and any(event.get("change") for event in write.events):
            write.jobs.add("publish")
        if write.jobs:
            await jobs.enqueue(db, write.project, list(write.jobs))
    for kind in write.jobs:
        services.wake[kind].set()


_COLUMNS = (
    *("id", "kind", "key", "title", "body", "fields", "diff", "paths", "tags", "retired", "pinned", "author"),
    *("agent", "origin", "branch", "session", "revision", "at", "updated_at", "valid_to", "superseded_by"),
)


def _row(memory: Memory) -> dict[str, Any]:
    row = {name: getattr(memory, name) for name in _COLUMNS}
    return row | {"at": memory.at.astimezone(UTC)}  # git allows offsets that Postgres refuses


def _anchors(memory: Memory) -> list[AnchorRow]:
    commit: list[AnchorRow] = [(memory.id, "commit", memory.sha, None)] if memory.sha else []
    return commit + [(memory.id, "path", path, None) for path in memory.paths]


def _change_event(step: Step) -> dict[str, Any] | None:
    """Subscribers hear of a change when it is registered, and again when it is revised."""
    change = step.after
    unchanged = step.before and step.before.revision == change.revision
    if change.kind != "change" or change.retired or unchanged:
        return None
    at = change.at.astimezone(UTC)
    return {"sha": change.sha, "branch": change.branch, "what": change.title, "files": change.paths, "at": at}
