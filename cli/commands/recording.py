"""Recording notes and commits."""

import sys
from typing import Annotated, Any

import typer

from cortex_memory.cli.commands import sharing
from cortex_memory.cli.shared import Json, Project, warn
from cortex_memory.client import operations, remembering
from cortex_memory.client.git.commits import find_reverts
from cortex_memory.client.guard import background
from cortex_memory.client.history import surveying
from cortex_memory.client.history.sync import catch_up, catch_up_with_history
from cortex_memory.client.sharing import hooks
from cortex_memory.client.sharing.exchange import exchange_if_shared
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid, Unavailable
from cortex_memory.protocol.limits import MEMORY_BYTES
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.reasons import Written
from cortex_memory.protocol.render import upkeep
from cortex_memory.protocol.render.text import counted, memory_count, printable

Personal = Annotated[bool, typer.Option("--personal", help="Use your own scope, which all projects see.")]
About = Annotated[
    list[str] | None,
    typer.Option(
        "--path", help="What it is about: a folder, FILE, FILE:FIRST-LAST or FILE:SYMBOL. Repeatable."
    ),
]
At = Annotated[str | None, typer.Option(metavar="DATE", help="When it became true. Default: now.")]


def remember(
    text: Annotated[list[str], typer.Argument(help="What to remember; - reads standard input.")],
    kind: Annotated[
        str | None,
        typer.Option(help="decision, gotcha, dead-end, pattern or note."),
    ] = None,
    paths: About = None,
    forbid: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A text that new code under --path must not hold. Repeatable."),
    ] = None,
    at: At = None,
    supersedes: Annotated[
        str | None, typer.Option(metavar="ID", help="The memory that this one replaces.")
    ] = None,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Record a decision, gotcha, dead end, pattern or note.

    The first line is its title. With no --kind, a statement such as "Alice moved to Miami" is a fact.
    """
    words = " ".join(text)
    if words == "-":
        # Enough for a byte-order mark and one byte past the limit, so that a longer text is refused.
        words = sys.stdin.buffer.read(MEMORY_BYTES + 4).decode("utf-8-sig", "replace")
    fields = remembering.read(words, kind or ("decision" if forbid else None))
    if forbid and fields["kind"] != "decision":
        raise Invalid("Only a decision can forbid a text. Give --kind decision, or leave --forbid out.")
    if forbid:
        fields["forbid"] = forbid
    with scope(project, personal) as workspace:
        record(workspace, as_json, paths=paths, at=at, supersedes=supersedes, **fields)


def register(
    what: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What changed. Default: the commit's subject.")
    ] = None,
    why: Annotated[str | None, typer.Option(metavar="TEXT", help="Why it changed.")] = None,
    decision: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A choice that was made. Repeatable.")
    ] = None,
    risk: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What could go wrong. Repeatable.")
    ] = None,
    sha: Annotated[str | None, typer.Option(help="The commit. Default: HEAD.")] = None,
    branch: Annotated[str | None, typer.Option(help="The branch, where git cannot tell, as in CI.")] = None,
    strict: Annotated[
        bool, typer.Option(help="Fail if the daemon is away, instead of saving the write for later.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record why a commit was made. Its sha, branch, files and diff come from git."""
    with Workspace.open() as workspace:
        done = operations.register_change(
            workspace, sha=sha, branch=branch, what=what, why=why, decisions=decision, risks=risk
        )
    if strict and not done.memory:
        raise Unavailable(f"{upkeep.registered(done)} Check CORTEX_SERVER, then run this again.")
    _tell(done, as_json, upkeep.registered(done))


def sync(hook: Annotated[str | None, typer.Option(hidden=True)] = None) -> None:
    """Catch up with new and rewritten commits.

    Reasons move to amended, rebased and squashed commits, and to renamed files. It returns once the guard
    knows all of the history. Where memories are shared, it also sends and receives them.
    """
    with Workspace.open(start=not hook) as workspace:
        if hook == background.HOOK_NAME:
            catch_up_with_history(workspace)
            surveying.survey_main_line(workspace)
            return
        if hook:
            # A commit that was just made here is about to be registered, so it is not imported.
            # A revert cannot wait: until it is known, agents are given what it undid.
            is_revert = bool(find_reverts(workspace.require_root(), ["HEAD"]))
            catch_up(workspace, imports=hook == "post-merge" or is_revert, wait=60)
            hooks.after(workspace, hook)
            surveying.survey_main_line(workspace)
            return
        report = operations.sync(workspace)
        shared = exchange_if_shared(workspace)
        surveying.survey(workspace)
    imported = counted(report.imported, "commit")
    print(f"Followed {memory_count(report.followed)} to rewritten commits; imported {imported}.")
    warn(f"Refused {refusal}" for refusal in report.refused)
    if shared:
        sharing.tell(shared)


def scope(project: str | None, personal: bool) -> Workspace:
    return Workspace.open(project=PERSONAL if personal else project)


def record(workspace: Workspace, as_json: bool, kind: str, **fields: Any) -> None:
    done = operations.remember(workspace, kind, origin="user", **fields)
    _tell(done, as_json, upkeep.written(done))


def _tell(done: Written, as_json: bool, text: str) -> None:
    """With --json, standard output has only the memory, or word that it was spooled."""
    if not as_json:
        print(printable(text))
    elif done.memory:
        print(done.memory.model_dump_json(indent=2))
        warn(done.notices)
    else:
        print('{"spooled": true}')
        warn([text])
