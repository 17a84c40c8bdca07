"""The commands that record something."""

import io
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from cortex_memory.cli.shared import Json, Project, show, warn
from cortex_memory.client import operations, remembering
from cortex_memory.client.git.commits import find_reverts
from cortex_memory.client.history.sync import catch_up
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import CortexError, Unavailable
from cortex_memory.protocol.items import Items
from cortex_memory.protocol.limits import MEMORY_BYTES
from cortex_memory.protocol.memories import FOCUS, PERSONAL
from cortex_memory.protocol.reasons import Written
from cortex_memory.protocol.render import answers, items, upkeep
from cortex_memory.protocol.render.text import printable

Personal = Annotated[bool, typer.Option("--personal", help="In your own scope, which joins every briefing.")]
About = Annotated[list[str] | None, typer.Option("--path", help="A file or folder it is about. Repeatable.")]


def scope(project: str | None, personal: bool) -> Workspace:
    return Workspace.open(project=PERSONAL if personal else project)


def record(workspace: Workspace, as_json: bool, kind: str, **fields: Any) -> None:
    done = operations.remember(workspace, kind, origin="user", **fields)
    _tell(done, as_json, upkeep.written(done))


def _tell(done: Written, as_json: bool, text: str) -> None:
    if not as_json:
        print(printable(text))
    elif done.memory:
        print(done.memory.model_dump_json(indent=2))
        warn(done.notices)
    else:
        print('{"spooled": true}')
        warn([text])


def remember(
    text: Annotated[list[str], typer.Argument(help="What to remember; - reads standard input.")],
    kind: Annotated[
        str | None,
        typer.Option(help="decision, gotcha, dead-end, pattern or note. Default: a note or a fact."),
    ] = None,
    paths: About = None,
    at: Annotated[str | None, typer.Option(help="When it became true. Default: now.")] = None,
    supersedes: Annotated[str | None, typer.Option(help="The id of a memory that this replaces.")] = None,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Record a decision, gotcha, dead end, pattern or note, in your own words."""
    piped = sys.stdin.buffer.read(MEMORY_BYTES + 4).decode("utf-8-sig", "replace") if text == ["-"] else None
    fields = remembering.read(" ".join(text) if piped is None else piped, kind)
    with scope(project, personal) as workspace:
        record(workspace, as_json, paths=paths, at=at, supersedes=supersedes, **fields)


def register(
    what: Annotated[str | None, typer.Option(help="What changed. Default: the commit's subject.")] = None,
    why: Annotated[str | None, typer.Option(help="Why it changed.")] = None,
    decision: Annotated[list[str] | None, typer.Option(help="A choice that was made. Repeatable.")] = None,
    risk: Annotated[list[str] | None, typer.Option(help="What could go wrong. Repeatable.")] = None,
    sha: Annotated[str | None, typer.Option(help="The commit. Default: HEAD.")] = None,
    branch: Annotated[str | None, typer.Option(help="The branch, where git cannot tell, as in CI.")] = None,
    strict: Annotated[
        bool, typer.Option(help="Fail if the write had to be spooled: a CI runner keeps no spool.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record why a commit was made. Its sha, branch, files and diff come from git."""
    with Workspace.open() as workspace:
        reasons = {"what": what, "why": why, "decisions": decision, "risks": risk}
        done = operations.register_change(workspace, sha=sha, branch=branch, **reasons)
    if strict and not done.memory:
        raise Unavailable(f"{upkeep.registered(done)} Check CORTEX_SERVER, then run this again.")
    _tell(done, as_json, upkeep.registered(done))


def sync(hook: Annotated[str | None, typer.Option(hidden=True)] = None) -> None:
    """Follow amended, rebased and squashed commits and renamed files, and import new commits."""
    with Workspace.open(start=not hook) as workspace:
        if hook:
            # A commit that was just made here is about to be registered, so it is not imported.
            # A revert cannot wait: until it is known, agents are given what it undid.
            is_revert = bool(find_reverts(workspace.require_root(), ["HEAD"]))
            catch_up(workspace, imports=hook == "post-merge" or is_revert, wait=60)
            return
        report = operations.sync(workspace)
    print(
        f"Followed {report.followed:,} memories to rewritten commits; imported {report.imported:,} commits."
    )
    warn(f"Refused {refusal}" for refusal in report.refused)


def fact(
    subject: Annotated[str, typer.Argument(help="Such as billing-api.")],
    predicate: Annotated[str, typer.Argument(help='Such as "runs on".')],
    object: Annotated[str, typer.Argument(help='Such as "Python 3.12".')],
    at: Annotated[str | None, typer.Option(help="When it became true. Default: now.")] = None,
    many: Annotated[bool, typer.Option("--many", help="Other objects may hold at the same time.")] = False,
    ended: Annotated[bool, typer.Option("--ended", help="This has stopped being true.")] = False,
    paths: About = None,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Record a fact. It ends the earlier one with the same subject and predicate."""
    parts = {"subject": subject, "predicate": predicate, "object": object}
    with scope(project, personal) as workspace:
        record(workspace, as_json, "fact", at=at, many=many, ended=ended, paths=paths, **parts)


def focus(
    text: Annotated[list[str] | None, typer.Argument(help="What is being worked on now.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="End the focus.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Set or show the current focus, which every briefing gives."""
    with Workspace.open(project=project) as workspace:
        if text:
            return record(workspace, as_json, "commitment", **remembering.focus(" ".join(text)))
        current = [item for item in operations.commitments(workspace.client) if item.key == FOCUS]
        if current and clear:
            operations.close_commitment(workspace.client, current.pop().id)
        return show(
            Items(memories=current), as_json, upkeep.commitments(current) if current else "No focus is set."
        )


commitments = typer.Typer(
    no_args_is_help=True, help="Promises that come up in briefings until they are kept."
)


@commitments.command("add")
def add_commitment(
    text: list[str],
    due: Annotated[str | None, typer.Option(help="A date or time, such as 2026-03-02, in your zone.")] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--path", help="Bring it up when this is next worked on. Repeatable.")
    ] = None,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Record a promise."""
    with scope(project, personal) as workspace:
        record(workspace, as_json, "commitment", due=due, paths=paths, **remembering.titled(" ".join(text)))


@commitments.command("list")
def list_commitments(
    closed_too: Annotated[bool, typer.Option("--all", help="Include those done or dropped.")] = False,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List the focus and the open commitments, soonest due first."""
    with scope(project, personal) as workspace:
        found = operations.commitments(workspace.client, closed_too)
    show(Items(memories=found), as_json, upkeep.commitments(found))


@commitments.command("close")
def close_commitment(
    id: Annotated[str, typer.Argument(help="Its id or key.")],
    dropped: Annotated[bool, typer.Option("--dropped", help="It will not be done.")] = False,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Mark a commitment as done."""
    with scope(project, personal) as workspace:
        closed = operations.close_commitment(workspace.client, id, dropped)
    show(closed, as_json, items.line(closed))


HELP = """\
remember TEXT     record it
ask QUESTION      answer from what is recorded; any other line is a question too
timeline ENTITY   what has been true of it
quit              leave, as Ctrl-D does"""


def shell(project: Project = None) -> None:
    """Remember and ask, one line at a time."""
    with suppress(ImportError):
        import readline  # noqa: F401 - gives `input` line editing and history

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="replace", newline=None)
    with Workspace.open(project=project) as workspace:
        prompt = f"{workspace.project}> " if sys.stdin.isatty() else ""
        if prompt:
            print(HELP)
        while True:
            try:
                line = input(prompt).removeprefix("\ufeff").strip()
                if line.lower() in ("quit", "exit"):
                    return
                _run(workspace, line)
            except CortexError as error:
                warn([str(error)])
            except KeyboardInterrupt:
                print()
            except EOFError:
                return


def _run(workspace: Workspace, line: str) -> None:
    if not line or line.startswith("#"):
        return
    word, *words = line.split(maxsplit=1)
    rest = "".join(words)
    match word.lower().rstrip(":"):
        case "help" | "?" if not rest:
            print(HELP)
        case "remember":
            record(workspace, False, **remembering.read(rest.removeprefix("that ")))
        case "timeline":
            print(answers.timeline(workspace.client.timeline(rest)))
        case verb:
            print(printable(answers.answer(workspace.client.ask(rest if verb == "ask" else line))))
