"""The ten default tools."""

from typing import Annotated

from cortex_memory.client import curation, references, register, searching
from cortex_memory.client.follow import checked
from cortex_memory.client.follow.sync import catch_up
from cortex_memory.mcp_shim.call import Call
from cortex_memory.mcp_shim.tool import Tool
from cortex_memory.protocol import render
from cortex_memory.protocol.limits import KB, clip

MAX_HITS = 20
MAX_BUDGET = 8000  # tokens; clients set larger replies aside in a file

Paths = Annotated[list[str] | None, "Files or folders that it is about"]
WorkedOn = Annotated[list[str] | None, "Files that you are working on"]
Supersedes = Annotated[str | None, "Id of the memory that this replaces"]


def register_change(
    call: Call,
    what: Annotated[str, "What changed, in one line"],
    why: Annotated[str | None, "The reason, which the diff cannot show"] = None,
    decisions: Annotated[tuple[str, ...] | None, "Choices made, and what was rejected"] = None,
    risks: Annotated[tuple[str, ...] | None, "What could break, or needs care later"] = None,
    sha: Annotated[str | None, "The commit; HEAD if left out"] = None,
) -> str:
    """After each commit, record what you changed and why, for the agents that touch this code next.
    Write in English. Sha, branch, files and diff come from git. A second call for a commit revises it."""
    reasons = {"what": what, "why": why, "decisions": decisions, "risks": risks}
    done = register.register_change(
        call.workspace, sha=sha, agent=call.agent, session=call.session, **reasons
    )
    return done.summary


def add_knowledge(
    call: Call,
    title: str,
    body: str | None = None,
    category: Annotated[str | None, "pattern, gotcha or failed_attempt"] = None,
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
) -> str:
    """Record a design decision that later work should respect. Write in English.
    If it reverses an earlier one, name that in supersedes."""
    words = {"context": context, "choice": choice, "alternatives": alternatives, "consequences": consequences}
    return call.write("decision", title=title, paths=paths, supersedes=supersedes, **words)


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
    Ask in English, or give a sha, path or identifier. Hits are short; recall gives the whole."""
    return _search(call, query, paths=paths or [], limit=max(1, min(limit, MAX_HITS)))


def get_recent_changes(call: Call, limit: int = 10) -> str:
    """The project's latest changes and their reasons, newest first."""
    catch_up(call.workspace)
    changes = call.client.memories(kind=["change"], limit=max(1, min(limit, 50))).memories
    text = "\n".join(render.entry(change, change.body) for change in changes)
    text = checked.Labels(call.workspace).added_to(text)
    return clip(text, 12 * KB) or f"No change is recorded in project {call.client.project}."


def get_project_context(
    call: Call,
    task: Annotated[str, "What you are about to do, in English"] = "",
    paths: WorkedOn = None,
    budget: Annotated[int, "Most tokens to return"] = 1500,
) -> str:
    """A briefing for a task or some files: pinned notes, live decisions, risks and the relevant history.
    With no task or paths, an overview of the project."""
    asker = {"agent": call.agent, "session": call.session}
    briefing = checked.context(call.workspace, task, paths=paths, budget=min(budget, MAX_BUDGET), **asker)
    return render.briefing(briefing, budget)


def get_patterns(
    call: Call, query: Annotated[str, "A topic, in English; the newest if left out"] = ""
) -> str:
    """The project's recorded patterns and conventions."""
    proposed = curation.proposals_text(call.client, query)
    if query.strip():
        return _search(call, query, kinds=["knowledge"], category="pattern", limit=6) + proposed
    patterns = call.client.memories(category="pattern", limit=10).memories
    recorded = "\n".join(render.entry(pattern, pattern.body) for pattern in patterns)
    return (recorded + proposed).strip() or "No pattern is recorded."


def check_feature_exists(call: Call, query: Annotated[str, "The feature, in English"]) -> str:
    """Before building something, check whether it exists or is under way, and what is left."""
    found = call.client.search(query, kinds=["feature"], limit=3)
    if found.weak:
        changes = _search(call, query, kinds=["change", "decision"], limit=4)
        return f"No such feature is tracked. Among changes and decisions:\n{changes}"
    features = [call.client.memory(hit.id) for hit in found.hits]
    entries = (
        f"{render.line(feature)}\n{clip(render.details(feature), 600)}".strip() for feature in features
    )
    return "\n".join([*entries, *found.notices])


def recall(
    call: Call,
    ref: Annotated[str, "An id, a sha, FILE:LINE, a symbol, or a citation such as @session/ID#m42-58"],
    page: int = 1,
) -> str:
    """The whole of one memory, with its diff; why some lines or a symbol are as they are;
    or the exact messages of a cited conversation."""
    _, text = references.expand(call.workspace, ref)
    return references.paged(text, page)


def _search(call: Call, query: str, **options: object) -> str:
    return searching.as_text(searching.search(call.workspace, query, **options))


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
]
