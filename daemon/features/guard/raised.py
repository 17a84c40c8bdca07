"""The findings that conversations were told of: each once, once more at most, and what became of it."""

from datetime import datetime

from cortex_memory.daemon.features.guard import findings
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.guard import Finding, Injected, Outcome, Raised, Stats
from cortex_memory.protocol.hooks import HookIn

SQL = load_queries(__name__)
MOST_TOLD = 3  # at one moment


async def to_tell(db: Db, project_id: int, hook: HookIn, now: datetime) -> tuple[list[Finding], int]:
    """Those of the hook's findings to say now, which are recorded as said, and how many more there are."""
    if not hook.checked:
        return [], 0
    place, base = (project_id, hook.session), hook.head or ""
    current = [each.model_dump(include={"kind", "memory", "path"}) for each in hook.findings]
    await db.execute(SQL["still_or_taken_back"], *place, current, hook.checked, base)
    if not hook.findings:
        return [], 0
    own = await db.fetchval(SQL["own"], *place, [each.memory for each in hook.findings])
    known = {
        findings.key(row["kind"], row["memory_id"], row["path"]): row
        for row in await db.fetch(SQL["outcomes"], *place)
    }
    is_reminder = hook.event != "edit"
    due: dict[tuple[str, ...], Finding] = {}
    for finding in await findings.worded(db, project_id, hook.findings):
        key = findings.key(finding.kind, finding.memory or "", finding.path)
        earlier = known.get(key)
        is_new = not earlier or earlier["outcome"] == "taken-back"
        if finding.kind == "touches-risk":
            # It needs care and no answer, so it is said once, and holds no turn up.
            is_due = not earlier and hook.event != "stop" and finding.memory not in own
        elif is_reminder:
            is_due = not earlier or (not earlier["reminded"] and earlier["outcome"] != "explained")
        else:
            is_due = is_new
        if is_due:
            due.setdefault(key, finding)
    # After an edit the rest wait for the next moment. A reminder is the last word, so it stands for them all.
    recorded = list(due.values()) if is_reminder else list(due.values())[:MOST_TOLD]
    await db.execute(SQL["raise"], *place, [dict(each) for each in recorded], base, now, is_reminder)
    return recorded[:MOST_TOLD], len(due) - len(recorded[:MOST_TOLD])


async def stats(db: Db, project_id: int, since: datetime | None) -> Stats:
    [totals] = await db.fetch(SQL["totals"], project_id, since)
    raised: dict[str, Raised] = {}
    for row in await db.fetch(SQL["outcomes"], project_id, None):
        if not since or row["at"] >= since:
            of_kind = raised.setdefault(row["kind"], Raised(kind=row["kind"]))
            outcome: Outcome = row["outcome"]
            of_kind.raised += 1
            of_kind.outcomes[outcome] = of_kind.outcomes.get(outcome, 0) + 1
    moments = [Injected(**row) for row in await db.fetch(SQL["injected"], project_id, since)]
    return Stats(
        **totals, tokens=sum(each.tokens for each in moments), moments=moments, findings=[*raised.values()]
    )
