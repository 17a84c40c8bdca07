"""What to know before touching some files."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from cortex_memory.daemon import claims
from cortex_memory.daemon.briefing.packing import Item, Section, item
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.memory.files import Files
from cortex_memory.protocol import cautions, render
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.recall import ContextIn
from cortex_memory.protocol.trails import DOCS_AGENT, Claim

JUST_NOW = timedelta(hours=2)
_SWEEP = 20  # files
_WARNINGS = 3  # of each sort
_BY_ANOTHER = """
m.kind = 'change' AND m.origin <> 'import' AND m.at BETWEEN $3 AND $4 AND (
    m.branch <> coalesce($5, '') OR m.agent <> coalesce($6, '') OR m.session <> coalesce($7, m.session)
)
"""


async def others(ask: Ask) -> list[Section]:
    """Who else is working on the files, or has just changed them."""
    request, now = ask.request, ask.request.now or datetime.now(UTC)
    holders: dict[str, list[Claim]] = defaultdict(list)
    for claim in await claims.held(ask.services.pool, ask.project.id, request.paths, now, request.session):
        if not _is_own(claim, request):
            holders[claim.holder].append(claim)
    warnings = [
        f"{_who(held[0], now)} was working on {render.one_line(', '.join(claim.path for claim in held))}"
        for held in list(holders.values())[:_WARNINGS]
    ]
    asker = (request.branch, request.agent, request.session)
    changes = await (await _files(ask)).newest(_BY_ANOTHER, now - JUST_NOW, now, *asker, limit=_WARNINGS)
    warnings += [
        f"{_who(change, now)} registered {change.id}: {render.one_line(change.title, 80)}"
        for change in changes
    ]
    return [Section("Warning: others are at these files", [Item(warning) for warning in warnings])]


async def binding(ask: Ask) -> list[Section]:
    found = await (await _files(ask)).cautions()
    # A change with both is listed under its risks, which matter more.
    risky = {memory.id for memory in found.risks}
    decided = [memory for memory in found.decisions if memory.kind == "decision" or memory.id not in risky]
    tried = [_item(cautions.attempt(a.memory, a.revert), a.memory) for a in found.attempts]
    return [
        Section("Decisions about these files", [_item(cautions.decision(m), m) for m in decided]),
        Section("Risks in these files", [_item(cautions.risk(m), m) for m in found.risks]),
        Section("Tried, and given up", tried),
    ]


async def recent(ask: Ask) -> list[Section]:
    """A sweep over many files says little about one of them, unless someone recorded its reasons."""
    changes = await (await _files(ask)).changes(25)
    changes.sort(key=lambda change: change.origin == "import" and len(change.paths) > _SWEEP)
    return [Section("Recent reasons", [item(change) for change in changes[:5]])]


async def notes(ask: Ask) -> list[Section]:
    files = await _files(ask)
    written = await files.newest("m.kind <> 'change' AND m.agent IS DISTINCT FROM $3", DOCS_AGENT, limit=10)
    documents = await files.newest("m.agent = $3", DOCS_AGENT)
    # A document that only names a folder above the files gets one line, and comes last.
    naming = [memory for memory in documents if not set(files.names).isdisjoint(memory.paths)]
    lines = [Item(render.line(memory), id=memory.id) for memory in documents[:3]]
    return [Section("Notes on these files", [*map(item, written + naming), *lines])]


async def companions(ask: Ask) -> list[Section]:
    found = await (await _files(ask)).companions()
    names = ", ".join(
        f"{render.one_line(path)} ({together} of {changes})" for path, together, changes in found
    )
    return [Section("Usually changed along with them", [Item(names)] if found else [])]


async def _files(ask: Ask) -> Files:
    return await Files.find(ask.services.pool, ask.project.id, ask.request.paths)


def _item(line: str, memory: Memory) -> Item:
    """Below the line goes what it has not said already."""
    said = {name: None for name, text in memory.prose.items() if text.replace("\n", "; ") in line}
    rest = memory.model_copy(update=said | ({"body": ""} if " ".join(memory.body.split()) in line else {}))
    return Item(line, render.details(rest), memory.id)


def _is_own(claim: Claim, request: ContextIn) -> bool:
    """An agent's tools may not know the session under which its hooks made a claim."""
    same = (claim.agent, claim.worktree) == (request.agent, request.worktree)
    return same and bool(request.worktree) and not request.session


def _who(work: Claim | Memory, now: datetime) -> str:
    worktree = getattr(work, "worktree", None)
    parts = (work.agent or "someone", work.branch and f"on {work.branch}", worktree and f"in {worktree}")
    minutes = max(0, int((now - work.at).total_seconds()) // 60)
    return f"{minutes} min ago, {render.one_line(' '.join(filter(None, parts)))}"
