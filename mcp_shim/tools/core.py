"""The default tools."""

from typing import Annotated, Any

from cortex_memory.client import operations
from cortex_memory.mcp_shim.call import Call
from cortex_memory.mcp_shim.tool import Tool
from cortex_memory.protocol.limits import KB, clip
from cortex_memory.protocol.render import answers, briefings, guard, items, upkeep

MAX_HITS = 20
MAX_CHANGES = 50
LESSONS = ["pattern", "failed_attempt"]
MAX_BUDGET = 8000  # tokens; clients set larger replies aside in a file

Paths = Annotated[list[str] | None, "Folder, FILE, FILE:10-20 or FILE:SYMBOL"]
WorkedOn = Annotated[list[str] | None, "Files you work on"]
Supersedes = Annotated[str | None, "Id that this replaces"]


def register_change(
    call: Call,
    what: Annotated[str, "What changed, in one line"],
    why: Annotated[str | None, "The reason, which the diff cannot show"] = None,
    decisions: Annotated[tuple[str, ...] | None, "Choices made, and what was rejected"] = None,
    risks: Annotated[tuple[str, ...] | None, "What could break, or needs care later"] = None,
    sha: Annotated[str | None, "The commit; HEAD if left out"] = None,
) -> str:
    """After each commit, record what you changed and why, for the next agent.
    Write in English. Git supplies the files and diff. A second call revises."""
    return call.register(sha, what=what, why=why, decisions=decisions, risks=risks)


def add_knowledge(
    call: Call,
    title: str,
    body: str | None = None,
    category: Annotated[str | None, "pattern, gotcha or dead_end"] = None,
    key: Annotated[str | None, "A stable name; the same key revises"] = None,
    paths: Paths = None,
    tags: list[str] | None = None,
    supersedes: Supersedes = None,
) -> str:
    """Record a pattern to follow, a gotcha, or an attempt that failed and why. Write in English."""
    more = {"category": category, "key": key, "paths": paths, "tags": tags, "supersedes": supersedes}
    return call.write("knowledge", title=title, body=body, **more)


def add_decision(
    call: Call,
    title: Annotated[str, "The decision, in one line"],
    context: Annotated[str | None, "The problem and its constraints"] = None,
    choice: Annotated[str | None, "What was chosen, and why"] = None,
    alternatives: Annotated[tuple[str, ...] | None, "What was rejected, and why"] = None,
    consequences: str | None = None,
    paths: Paths = None,
    supersedes: Supersedes = None,
    status: Annotated[str | None, "proposed or rejected, if not accepted"] = None,
    forbid: Annotated[tuple[str, ...] | None, "Texts that new code under paths must not hold"] = None,
) -> str:
    """Record a design decision that later work should respect. Write in English.
    The reply lists the nearest decisions: supersede any that it replaces."""
    words = {"context": context, "choice": choice, "alternatives": alternatives, "consequences": consequences}
    more = {"paths": paths, "supersedes": supersedes, "status": status, "forbid": forbid}
    return call.write("decision", title=title, **words, **more)


def supersede(call: Call, old: list[str], by: str, undo: bool = False) -> str:
    """Retire the ids in old, which the memory `by` has made untrue."""
    return upkeep.superseded(call.client.supersede(old=old, by=by, undo=undo))


def upsert_feature(
    call: Call,
    key: Annotated[str, "A stable name, such as sso-login"],
    title: str,
    status: Annotated[str | None, "planned, in_progress, blocked, done or dropped"] = None,
    remaining: Annotated[tuple[str, ...] | None, "What is left; replaces the earlier list"] = None,
) -> str:
    """Create or update a feature: its status and what is left to do. Write in English."""
    return call.write("feature", key=key, title=title, status=status, remaining=remaining)


def search_knowledge(call: Call, query: str = "", paths: WorkedOn = None, limit: int = 6) -> str:
    """Before changing code, search why it is as it is: past changes, decisions, gotchas and failed attempts.
    Ask in English, or give a sha, path or identifier. recall opens a hit."""
    text = _search(call, query, paths=paths or [], limit=max(1, min(limit, MAX_HITS)))
    if limit > MAX_HITS:
        text += f"\nA search gives {MAX_HITS} hits at most. Narrow it to see others."
    return text


def get_recent_changes(call: Call, limit: int = 10) -> str:
    """The latest changes and their reasons."""
    page = operations.recent(call.workspace, kind=["change"], limit=max(1, min(limit, MAX_CHANGES)))
    older = "\nOlder changes are left out. search_knowledge finds them."
    text = items.listing(page.memories)
    if limit > MAX_CHANGES and page.next:
        text += older
    return clip(text, 12 * KB, f"…{older}") or f"No change is recorded in project {call.client.project}."


def get_project_context(
    call: Call,
    task: Annotated[str, "What you will do, in English"] = "",
    paths: WorkedOn = None,
    budget: Annotated[int, "Most tokens to return"] = 1500,
) -> str:
    """A briefing for a task or some files: pinned notes, decisions, risks and history.
    With neither, an overview."""
    asker = {"agent": call.agent, "session": call.session}
    briefing = operations.brief(call.workspace, task, paths=paths, budget=min(budget, MAX_BUDGET), **asker)
    return briefings.with_notices(briefing, budget)


def get_patterns(
    call: Call, query: Annotated[str, "A topic, in English; the newest if left out"] = ""
) -> str:
    """How things are done here and what failed before: patterns and dead ends."""
    proposed = call.client.items(status="proposed", category="pattern", limit=5).memories
    if query.strip():
        sought = {word[:5] for word in query.lower().split() if len(word) > 3}
        proposed = [item for item in proposed if any(word in item.title.lower() for word in sought)]
        recorded = _search(call, query, categories=LESSONS, limit=6)
    else:
        pages = [operations.recent(call.workspace, category=category, limit=10) for category in LESSONS]
        newest = [item for page in pages for item in page.memories]
        recorded = items.listing(newest[:15])
        if len(newest) > 15 or any(page.next for page in pages):
            recorded += "\nThere are more. Give a topic to find them."
    return f"{recorded}\n{items.listing(proposed)}".strip() or "No pattern is recorded."


def check_feature_exists(call: Call, query: Annotated[str, "The feature, in English"]) -> str:
    """Before building something, check whether it exists or is under way, and what is left."""
    found = call.client.search(query, kinds=["feature"], limit=3)
    if found.weak:
        changes = _search(call, query, kinds=["change", "decision"], limit=4)
        return f"No such feature is tracked. Among changes and decisions:\n{changes}"
    features = [call.client.item(hit.id) for hit in found.hits]
    entries = (f"{items.line(feature)}\n{clip(items.details(feature), 600)}".strip() for feature in features)
    return "\n".join([*entries, *found.notices])


def recall(
    call: Call,
    ref: Annotated[str, "An id, sha, FILE:LINE, symbol or @session/ID#m42-58"],
    page: int = 1,
) -> str:
    """One whole memory with its diff, the reasons for some code, or a conversation's cited messages."""
    return answers.paged(operations.recall(call.workspace, ref).text, page)


def check_changes(call: Call, base: Annotated[str | None, "Also check commits since this one"] = None) -> str:
    """Before committing: do your changes undo a fix, repeat a reverted change or break a rule?"""
    return guard.checked(operations.check(call.workspace, base=base), for_agent=True)


def _search(call: Call, query: str, **options: Any) -> str:
    return answers.search(operations.search(call.workspace, query, **options))


TOOLS = [
    Tool(register_change, writes=True),
    Tool(add_knowledge, writes=True),
    Tool(add_decision, writes=True),
    Tool(upsert_feature, writes=True),
    Tool(search_knowledge),
    Tool(get_recent_changes),
    Tool(get_project_context),
    Tool(get_patterns),
    Tool(check_feature_exists),
    Tool(recall),
    Tool(check_changes),
    Tool(supersede, writes=True),
]
