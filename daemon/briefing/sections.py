"""The sections that briefings are made of. Each source takes an `Ask` and gives some of them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from cortex_memory.daemon.features import claims
from cortex_memory.daemon.features.files import Files, Scope
from cortex_memory.daemon.features.upkeep import links
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import projects, read
from cortex_memory.daemon.store.filters import Filter, Order
from cortex_memory.daemon.store.services import Services
from cortex_memory.protocol.items import Remark
from cortex_memory.protocol.memories import (
    FINISHED,
    FOCUS,
    NOT_IMPORTED,
    OWN_FIELDS,
    PERSONAL,
    WRITTEN,
    Memory,
)
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.search import ContextIn
from cortex_memory.protocol.trails import DOCS_AGENT, Claim

SQL = load_queries(__name__)
SOON = timedelta(days=3)
RECENT = timedelta(days=1)
JUST_NOW = timedelta(hours=2)
SWEEP_FILES = 20
OTHERS = "Warning: others are at these files"
WARNINGS = 3  # of each sort

_NOTES = OWN_FIELDS.keys() - {"change"}
_OPEN_COMMITMENTS = Filter(kinds=["commitment"], live=True, other_statuses=FINISHED)


@dataclass
class Ask:
    """What a briefing is for."""

    services: Services
    project: projects.Project
    request: ContextIn
    personal: bool = False  # whether the reader may see the personal scope
    notices: list[str] = field(default_factory=list)
    scope: Scope = "all"  # of what is recorded about its files
    _files: Files | None = None

    @property
    def db(self) -> Db:
        return self.services.pool

    @property
    def now(self) -> datetime:
        return self.request.now or datetime.now(UTC)

    async def files(self) -> Files:
        if not self._files:
            self._files = await Files.find(self.db, self.project.id, self.request.paths, self.scope)
        return self._files


@dataclass(frozen=True)
class Section:
    title: str
    entries: Sequence[Memory | Remark]
    more: int = 0  # further memories that exist but were not fetched
    personal: bool = False
    passed_over: Sequence[str] = ()  # ids of those that are left out, unless another section has them


Source = Callable[[Ask], Awaitable[Sequence[Section]]]


async def _newest(ask: Ask, title: str, which: Filter, limit: int = 20) -> list[Section]:
    which = replace(which, live=True)
    found = await read.find(ask.db, ask.project.id, which, limit=limit)
    more = await read.count(ask.db, ask.project.id, which) - limit if len(found) == limit else 0
    return [Section(title, found, more)]


# What holds whatever the task is.


async def pinned(ask: Ask) -> list[Section]:
    return await _newest(ask, "Pinned", Filter(pinned_only=True), limit=100)


async def pressing(ask: Ask) -> list[Section]:
    """The focus, and the commitments that are overdue or nearly due."""
    focus = await read.find(ask.db, ask.project.id, replace(_OPEN_COMMITMENTS, keys=[FOCUS]))
    due_soon = replace(_OPEN_COMMITMENTS, due_before=ask.now + SOON)
    due = await read.find(ask.db, ask.project.id, due_soon, Order.SOONEST_DUE, limit=20)
    more = await read.count(ask.db, ask.project.id, due_soon) - len(due) if len(due) == 20 else 0
    return [Section("Focus and commitments due", [*focus, *due], more)]


async def personal(ask: Ask) -> list[Section]:
    if not ask.personal or ask.project.name == PERSONAL:
        return []
    own = replace(ask, project=await projects.find(ask.db, PERSONAL))
    if not own.project.id:
        return []
    which = Filter(kinds=_NOTES - {"episode"}, other_statuses=FINISHED)
    [section] = await _newest(own, "The user's own preferences and notes", which)
    return [replace(section, personal=True)]


# An overview of the project.


async def decisions(ask: Ask) -> list[Section]:
    return await _newest(ask, "Live decisions", Filter(kinds=["decision"], statuses=["active"]))


async def unresolved(ask: Ask) -> list[Section]:
    """The older side of each open conflict. Its mark names the newer."""
    found = await links.conflicts(ask.db, ask.project.id, limit=5)
    older = [pair.older for pair in found.conflicts]
    return [Section("Unresolved conflicts", older, found.total - len(older))]


async def open_commitments(ask: Ask) -> list[Section]:
    """One that waits for some files is left out of the briefings for other work."""
    which = _OPEN_COMMITMENTS
    if ask.request.paths or ask.request.task.strip():
        which = replace(which, has_paths=False)
    return await _newest(ask, "Open commitments", which, limit=10)


async def open_features(ask: Ask) -> list[Section]:
    return await _newest(ask, "Open features", Filter(kinds=["feature"], other_statuses=FINISHED))


async def facts(ask: Ask) -> list[Section]:
    return await _newest(ask, "Current facts", Filter(kinds=["fact"]), limit=10)


async def lessons(ask: Ask) -> list[Section]:
    return await _newest(
        ask, "Patterns and gotchas", Filter(kinds=["knowledge"], origins=NOT_IMPORTED), limit=10
    )


async def recent_changes(ask: Ask) -> list[Section]:
    changes = await read.find(ask.db, ask.project.id, Filter(kinds=["change"], live=True), limit=10)
    return [Section("Recent changes", changes)]


# Where a conversation stands.


async def own_checkpoint(ask: Ask) -> list[Section]:
    which = Filter(kinds=["episode"], origins=["hook"], live=True, session=ask.request.session)
    return [
        Section("Checkpoint of this conversation", await read.find(ask.db, ask.project.id, which, limit=1))
    ]


async def branch_checkpoint(ask: Ask) -> list[Section]:
    """This branch's last one, or else those of others. The hook keeps one that this branch contains."""
    found = await read.by_query(
        ask.db, SQL["checkpoints"], ask.project.id, ask.request.branch, ask.now - RECENT
    )
    if found and found[0].branch == ask.request.branch:
        return [Section("Where work on this branch stopped", found[:1])]
    return [Section("Where work stopped on a branch that this one contains", found)]


async def since_last_time(ask: Ask) -> list[Section]:
    asker = (ask.request.session, ask.request.agent, ask.request.branch)
    rows = await ask.db.fetch(SQL["since_last_time"], ask.project.id, *asker)
    found = await read.by_ids(ask.db, ask.project.id, [row["id"] for row in rows])
    more = rows[0]["total"] - len(rows) if rows else 0
    return [Section("Recorded by others since last time", found, more)]


async def unexplained(ask: Ask, sha: str) -> list[Section]:
    if await read.count(ask.db, ask.project.id, Filter(kinds=["change"], keys=[sha], origins=WRITTEN)):
        return []
    reminder = (
        f"Commit {sha[:10]} has no recorded reason yet. The register_change tool records why, and risks."
    )
    return [Section("Reminder", [Remark(title=reminder)])]


# What to know before touching some files.


async def promised_for_files(ask: Ask) -> list[Section]:
    files = await ask.files()
    if not files.ids:
        return []
    which = replace(_OPEN_COMMITMENTS, ids=files.ids)
    return await _newest(ask, "Promised for when these files are next touched", which)


async def others_at_files(ask: Ask) -> list[Section]:
    """Who else is working on the files, or has just changed them."""
    request = ask.request
    by_holder: dict[str, list[Claim]] = defaultdict(list)
    for claim in await claims.held(ask.db, ask.project.id, request.paths, ask.now, request.session):
        if not _is_own_claim(claim, request):
            by_holder[claim.holder].append(claim)
    warnings = []
    for held in list(by_holder.values())[:WARNINGS]:
        latest, paths = held[0], one_line(", ".join(claim.path for claim in held))
        who = _who(latest.agent, latest.branch, latest.worktree)
        warnings.append(
            Remark(
                title=f"{who} was working on {paths}",
                at=latest.at,
                worktree=latest.worktree,
                machine=latest.machine,
            )
        )

    files = await ask.files()
    just_now = Filter(kinds=["change"], origins=NOT_IMPORTED, since=ask.now - JUST_NOW, until=ask.now)
    changes = [change for change in await files.newest(just_now) if _is_by_another(change, request)]
    for change in changes[:WARNINGS]:
        title = f"{_who(change.agent, change.branch)} registered {change.id}: {one_line(change.title, 80)}"
        is_elsewhere = change.branch not in (None, request.branch)
        warnings.append(Remark(title=title, at=change.at, about=change.id if is_elsewhere else None))
    more = len(by_holder) + len(changes) - len(warnings)
    return [Section(OTHERS, warnings, more)]


def _is_own_claim(claim: Claim, request: ContextIn) -> bool:
    """An agent's tools may not know the session under which its hooks made a claim."""
    if request.session or not request.worktree:
        return False
    return (claim.agent, claim.worktree) == (request.agent, request.worktree)


def _is_by_another(change: Memory, request: ContextIn) -> bool:
    if not (request.session or request.agent or request.branch or request.worktree):
        return False  # nothing is known of the asker, who may well have made it
    if change.session and request.session and change.session != request.session:
        return True
    if change.branch and change.branch != request.branch:
        return True
    return bool(change.agent) and change.agent != request.agent


def _who(agent: str | None, branch: str | None, worktree: str | None = None) -> str:
    who = agent or "someone"
    if branch:
        who += f" on {branch}"
    if worktree:
        who += f" in {worktree}"
    return one_line(who)


async def cautions(ask: Ask, risks: int = 20) -> list[Section]:
    files = await ask.files()
    found = await files.cautions(risks)
    # A change with both is listed under its risks, which matter more.
    risky = {item.id for item in found.risks}
    decided = [item for item in found.decisions if item.kind == "decision" or item.id not in risky]
    return [
        Section("Decisions about these files", decided),
        Section("Risks in these files", found.risks),
        Section("Tried, and given up", [attempt.memory for attempt in found.attempts], found.more),
    ]


async def recent_reasons(ask: Ask) -> list[Section]:
    """A sweep over many files says little about one of them, unless someone recorded its reasons."""
    files = await ask.files()
    changes = await files.newest(Filter(kinds=["change"]), limit=25)
    changes.sort(key=lambda change: change.origin == "import" and len(change.paths) > SWEEP_FILES)
    return [Section("Recent reasons", changes[:5])]


async def notes_on_files(ask: Ask) -> list[Section]:
    files = await ask.files()
    [written] = await _newest(ask, "", Filter(ids=files.ids, kinds=_NOTES, other_agents=DOCS_AGENT), limit=10)
    documents = await files.newest(Filter(kinds=_NOTES, agent=DOCS_AGENT), limit=100)
    naming = [memory for memory in documents if not set(files.names).isdisjoint(memory.paths)]
    # A document that only names a folder above the files gets one line, and comes last.
    titles = [memory.model_copy(update={"body": "", "paths": []}) for memory in documents[:3]]
    entries = [*written.entries, *naming[:20], *titles]
    return [Section("Notes on these files", entries, written.more, passed_over=[each.id for each in naming])]


async def written_about_files(ask: Ask, most: int = 3) -> list[Section]:
    """Only what someone chose to write down: git has the commit messages, and every file has some."""
    files = await ask.files()
    found = await files.newest(Filter(kinds=_NOTES - {"commitment", "episode"}), limit=100)
    found += await files.newest(Filter(kinds=["change"], origins=WRITTEN), limit=100)
    found.sort(key=lambda memory: memory.at, reverse=True)
    return [Section("Recorded about this file", found[:most], passed_over=[each.id for each in found[most:]])]


async def companions(ask: Ask) -> list[Section]:
    files = await ask.files()
    names = [
        f"{one_line(path)} ({together} of {changes})" for path, together, changes in await files.companions()
    ]
    return [Section("Usually changed along with them", [Remark(title=", ".join(names))] if names else [])]
