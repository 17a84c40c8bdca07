"""Facts and their entities, commitments, and asking questions."""

import io
import sys
from contextlib import suppress
from typing import Annotated

import typer

from cortex_memory.cli.commands.recording import About, At, Personal, record, scope
from cortex_memory.cli.shared import AsOf, Json, Limit, Project, show, warn
from cortex_memory.client import operations, remembering
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.items import Items
from cortex_memory.protocol.memories import FOCUS
from cortex_memory.protocol.render import answers, items, upkeep
from cortex_memory.protocol.render.text import printable
from cortex_memory.protocol.wire import end_of


def fact(
    subject: Annotated[str, typer.Argument(help="Such as billing-api.")],
    predicate: Annotated[str, typer.Argument(help='Such as "runs on".')],
    object: Annotated[str, typer.Argument(help='Such as "Python 3.12".')],
    at: At = None,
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


def ask(
    question: Annotated[list[str], typer.Argument(help="In plain words.")],
    as_of: AsOf = None,
    phrase: Annotated[bool, typer.Option(help="Let the chat model, if one is set, word the answer.")] = True,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Answer a question with quotes from what is recorded."""
    with Workspace.open(project=project) as workspace:
        answer = workspace.client.ask(" ".join(question), as_of=end_of(as_of), phrase=phrase)
    show(answer, as_json, answers.answer(answer))


def timeline(
    entity: Annotated[list[str], typer.Argument(help="The subject or object of some facts.")],
    limit: Limit = 200,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show what has been true of an entity, and when."""
    with Workspace.open(project=project) as workspace:
        timeline = workspace.client.timeline(" ".join(entity), limit=limit)
    show(timeline, as_json, answers.timeline(timeline))


Name = Annotated[str, typer.Argument(help="An entity's name.")]
entities = typer.Typer(
    no_args_is_help=True, help="List the things that facts are about, and merge their names."
)


@entities.command("list")
def list_entities(
    limit: Limit = 200,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List entities, with how many facts name each."""
    with Workspace.open(project=project) as workspace:
        found = workspace.client.entities(limit=limit)
    show(found, as_json, upkeep.entities(found))


@entities.command()
def merges(project: Project = None, as_json: Json = False) -> None:
    """List names that may be one entity, and the pairs already decided."""
    with Workspace.open(project=project) as workspace:
        found = workspace.client.merges()
    show(found, as_json, upkeep.merges(found))


@entities.command("merge")
def merge_entities(first: Name, second: Name, project: Project = None) -> None:
    """Make two names one entity. Either may be a new alias."""
    _decide(project, first, second, "accept")


@entities.command("dismiss")
def dismiss_merge(first: Name, second: Name, project: Project = None) -> None:
    """Keep two similar names apart, and stop proposing them."""
    _decide(project, first, second, "dismiss")


@entities.command("undo")
def undo_merge(first: Name, second: Name, project: Project = None) -> None:
    """Take back a merge or a dismissal."""
    _decide(project, first, second, "undo")


def _decide(project: str | None, first: str, second: str, action: str) -> None:
    with Workspace.open(project=project) as workspace:
        print(upkeep.merged(workspace.client.decide_merge(first, second, action)))


def focus(
    text: Annotated[
        list[str] | None, typer.Argument(help="The new focus. Leave it out to see the current one.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="End the focus.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Set or show what is being worked on now. Every briefing gives it."""
    with Workspace.open(project=project) as workspace:
        if text:
            record(workspace, as_json, "commitment", **remembering.focus(" ".join(text)))
            return
        current = [item for item in operations.commitments(workspace.client) if item.key == FOCUS]
        if current and clear:
            operations.close_commitment(workspace.client, current.pop().id)
    said = upkeep.commitments(current) if current else "No focus is set."
    show(Items(memories=current), as_json, said)


commitments = typer.Typer(
    no_args_is_help=True, help="Add, list and close promises. They come up in briefings."
)


@commitments.command("add")
def add_commitment(
    text: Annotated[list[str], typer.Argument(help="What is promised.")],
    due: Annotated[
        str | None, typer.Option(metavar="DATE", help="A date or time, such as 2026-03-02.")
    ] = None,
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


SHELL_HELP = """\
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
            print(SHELL_HELP)
        while True:
            try:
                line = input(prompt).removeprefix("\ufeff").strip()
                if line.lower() in ("quit", "exit"):
                    return
                _shell_line(workspace, line)
            except CortexError as error:
                warn([str(error)])
            except KeyboardInterrupt:
                print()
            except EOFError:
                return


def _shell_line(workspace: Workspace, line: str) -> None:
    if not line or line.startswith("#"):
        return
    word, *words = line.split(maxsplit=1)
    rest = "".join(words)
    match word.lower().rstrip(":"):
        case "help" | "?" if not rest:
            print(SHELL_HELP)
        case "remember":
            record(workspace, False, **remembering.read(rest.removeprefix("that ")))
        case "timeline":
            print(printable(answers.timeline(workspace.client.timeline(rest))))
        case "ask":
            print(printable(answers.answer(workspace.client.ask(rest))))
        case _:
            print(printable(answers.answer(workspace.client.ask(line))))
