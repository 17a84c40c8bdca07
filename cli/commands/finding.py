"""The commands that read the memory."""

import time
import webbrowser
from typing import Annotated

import typer

from cortex_memory.cli.shared import AsOf, Json, Kinds, Limit, Project, Ref, show, warn
from cortex_memory.client import operations
from cortex_memory.client.history import surveying
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.events import ChangeEvent
from cortex_memory.protocol.render import answers, items, markdown, upkeep
from cortex_memory.protocol.render.text import one_line, printable
from cortex_memory.protocol.search import Evaluation
from cortex_memory.protocol.wire import end_of

POLL_SECONDS = 0.5

Branch = Annotated[str | None, typer.Option(help="Only this branch's. Imported history is the main line's.")]
Agent = Annotated[str | None, typer.Option(help="Only what this agent recorded, such as codex.")]
Since = Annotated[
    str | None, typer.Option(metavar="DATE", help="From this date or time, such as 2026-03-02.")
]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to this time, or through this date.")]


def search(
    query: Annotated[list[str] | None, typer.Argument(help="A question, identifier, path or sha.")] = None,
    path: Annotated[
        list[str] | None, typer.Option(help="Favour memories about this file. Repeatable.")
    ] = None,
    limit: Limit = 10,
    kinds: Kinds = None,
    under: Annotated[
        str | None, typer.Option(metavar="PATH", help="Only memories about this file or folder.")
    ] = None,
    branch: Branch = None,
    agent: Agent = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    history: Annotated[
        bool, typer.Option("--history", help="Include what was superseded or archived.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each hit ranks as it does.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Search the project's memory."""
    with Workspace.open(project=project) as workspace:
        found = operations.search(
            workspace,
            " ".join(query or ()),
            paths=path,
            limit=limit,
            kinds=kinds,
            under=workspace.relative(under) if under else None,
            branch=branch,
            agent=agent,
            since=since,
            until=end_of(until),
            as_of=end_of(as_of),
            history=history,
            explain=explain,
        )
    show(found, as_json, answers.search(found, snippets_bytes=200 * limit))


def why(
    target: Annotated[str, typer.Argument(help="FILE, FILE:LINE, FILE:FIRST-LAST, FILE:SYMBOL or SYMBOL.")],
    limit: Annotated[int, typer.Option(min=1, help="How many commits to show.")] = 5,
    as_json: Json = False,
) -> None:
    """Show why a line, symbol or file is as it is.

    It gives the commits that wrote the code, with their reasons, decisions and risks.
    """
    with Workspace.open() as workspace:
        found = operations.why(workspace, target, limit)
    show(found, as_json, answers.why(found))


def brief(
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Files or folders.")],
    task: Annotated[str, typer.Option(help="What you mean to do to them.")] = "",
    budget: Annotated[int, typer.Option(help="The most tokens to print.")] = 2000,
    as_json: Json = False,
) -> None:
    """Show what to know before touching some files."""
    with Workspace.open() as workspace:
        briefing = operations.brief(workspace, task, paths=paths, budget=budget)
    show(briefing, as_json, briefing.text or "Nothing is recorded about these files.")
    if not as_json:
        warn(briefing.notices)


def review(
    span: Annotated[
        str, typer.Argument(metavar="BASE..HEAD", help="The commits, such as origin/main..HEAD.")
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a commit has no recorded reason.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 on a finding that is no hint.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a pull request's findings and reasons, as Markdown."""
    with Workspace.open() as workspace:
        found = operations.review(workspace, span)
    show(found, as_json, markdown.review(found))
    if check and found.unexplained:
        warn([f"No recorded reason: {' '.join(sha[:10] for sha in found.unexplained)}"])
        raise typer.Exit(1)
    if strict and not all(finding.hint for finding in found.findings):
        raise typer.Exit(1)


def show_(
    ref: Annotated[
        str, typer.Argument(metavar="ID", help="An id, a key, a sha or a conversation's citation.")
    ],
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show the whole of one memory."""
    with Workspace.open(project=project) as workspace:
        found = operations.recall(workspace, ref)
    show(found.reply, as_json, found.text)


def recent(
    limit: Limit = 10,
    kinds: Kinds = None,
    branch: Branch = None,
    agent: Agent = None,
    since: Since = None,
    until: Until = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List the newest memories."""
    with Workspace.open(project=project) as workspace:
        page = operations.recent(
            workspace, limit=limit, kind=kinds, branch=branch, agent=agent, since=since, until=end_of(until)
        )
    show(page, as_json, items.listing(page.memories) or "Nothing recorded.")


def links(
    ref: Ref,
    depth: Annotated[int, typer.Option(help="How many links away to look, up to 3.")] = 1,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show a memory's links, and what it replaces."""
    with Workspace.open(project=project) as workspace:
        found = workspace.client.links(ref, depth)
    show(found, as_json, upkeep.neighbourhood(found))


def watch(
    after: Annotated[
        int | None, typer.Option(metavar="SEQ", help="Catch up from this event first. Default: now.")
    ] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Print each change as it is registered. It runs until interrupted, and needs no Redis."""
    with Workspace.open(project=project) as starting:
        newest = starting.client.newest_seq()
    seq = newest if after is None else after
    was_away = False
    # From here on a daemon that someone stops stays stopped.
    with Workspace.open(project=project, start=False) as workspace:
        warn([f"Watching {workspace.project} after seq {seq}."])
        while True:
            try:
                for event in workspace.client.events(seq):
                    print(event.model_dump_json() if as_json else printable(_watch_line(event)), flush=True)
                    seq = event.seq
                was_away = False
            except Unavailable as error:
                if not was_away:
                    warn([f"{error} Still watching."])
                was_away = True
            time.sleep(POLL_SECONDS)


def _watch_line(event: ChangeEvent) -> str:
    place = " ".join(filter(None, ((event.sha or "")[:10], event.branch)))
    return one_line(f"{event.seq} {event.at.astimezone():%Y-%m-%d %H:%M} {place}: {event.what}", 240)


def ui(
    project: Project = None,
    browser: Annotated[bool, typer.Option(help="Open the link, as well as printing it.")] = True,
) -> None:
    """Open the web page, to browse and correct the memory."""
    with Workspace.open(project=project) as workspace:
        path = workspace.client.sign_in_path()
        link = f"{workspace.client.settings.server}{path}&project={workspace.project}"
        print(link, flush=True)
        warn(["The link works once, within five minutes."])
        if browser:
            webbrowser.open(link)
        if problem := surveying.survey(workspace, surveying.WHEN_ASKED_SECONDS):
            warn([f"The map may not show this checkout as it is now. {problem}"])


def eval_(as_json: Json = False) -> None:
    """Measure search on this repository's history.

    Each commit that cites an earlier one is asked as a question, without its citation.
    """
    with Workspace.open() as workspace:
        if workspace.client.status().pending:
            warn(["Indexing or tuning is still running, so these figures will change."])
        result = workspace.client.evaluate()
    show(result, as_json, _table(result))


def _table(result: Evaluation) -> str:
    if not result.methods:
        return "Nothing to measure: no stored commit cites an earlier one. `cortex import git` adds history."
    lines = [
        f"{result.questions:,} commits that cite an earlier one, each asked without its citation.\n",
        f"{'':<18}{'MRR@10':>8}{'R@1':>8}{'R@10':>8}",
    ]
    for method in result.methods:
        lines.append(f"{method.name:<18}{method.mrr:>8.3f}{method.r1:>8.3f}{method.r10:>8.3f}")
    if result.weights:
        lines.append("\nSearch uses the tuned weights, which were fitted on earlier commits only.")
    else:
        lines.append(
            "\nSearch uses the default weights: there are too few labels, or no fit has beaten them."
        )
    return "\n".join(lines)
