"""Importing and exporting."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from cortex_memory.cli.shared import Project, warn
from cortex_memory.client.git.checkout import find_commit, work_trees
from cortex_memory.client.history.fingerprinting import fill_soon
from cortex_memory.client.history.importing import import_git
from cortex_memory.client.history.surveying import survey
from cortex_memory.client.history.sync import catch_up
from cortex_memory.client.importers import claude_memory, jsonl, mcp_memory
from cortex_memory.client.importers.docs import import_docs
from cortex_memory.client.importers.jsonl import Line, Report, upload
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.capture import Capture, switch
from cortex_memory.integrations.claude import memory_folder
from cortex_memory.integrations.transcripts.importing import import_transcripts
from cortex_memory.integrations.wiring.repository import site_of
from cortex_memory.integrations.wiring.rules import write as write_rules
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.render import rules
from cortex_memory.protocol.render.markdown import page
from cortex_memory.protocol.render.text import counted, printable
from cortex_memory.protocol.render.upkeep import masked_among

Source = TypeVar("Source")


def export(
    file: Annotated[Path | None, typer.Argument(help="Where to write. Default: standard output.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="A page to read, not to import.")] = False,
    into: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only keep a block of pinned notes and rules in, say, AGENTS.md."),
    ] = None,
    project: Project = None,
    _: Annotated[bool, typer.Option("--json", hidden=True)] = False,  # it is JSON already
) -> None:
    """Write a project as JSON Lines, or as Markdown. `cortex import jsonl` takes the lines back."""
    if into and (file or markdown):
        raise Invalid("--into edits one file. Give it no other file, and no --markdown.")
    # All of it is fetched first, so that a failure leaves an earlier export in place.
    with Workspace.open(project=project) as workspace, tempfile.TemporaryFile() as export:
        workspace.client.export(export)
        if (target := file or into) and not export.tell():
            raise NotFound(f"{workspace.project} holds nothing, so {target} was not written. Check the name.")
        export.seek(0)
        if into:
            return _write_rules(export, into, workspace)
        if not file:
            return _write(export, sys.stdout.buffer, workspace.project, markdown)
        try:
            with file.open("wb") as output:
                _write(export, output, workspace.project, markdown)
        except OSError as error:
            raise Invalid(f"Cannot write {file}: {error.strerror}. Choose another place.") from None


def _write_rules(export: IO[bytes], file: Path, workspace: Workspace) -> None:
    memories = rules.chosen(export)
    changed = write_rules(site_of(workspace.cwd), file, rules.block(memories))
    found = counted(len(memories), "pinned note or rule", "pinned notes and rules")
    print(printable(f"Wrote {file}, from {found}." if changed else f"{file} is up to date."))
    if any(offer.type != "edit" for offer in workspace.client.offers().offers):
        warn(["Teammates' rules and pins are left out until you accept them in `cortex inbox`."])


def _write(export: IO[bytes], output: IO[bytes], project: str, markdown: bool) -> None:
    if markdown:
        output.writelines(text.encode() for text in page(project, export))
    else:
        shutil.copyfileobj(export, output)


import_ = typer.Typer(no_args_is_help=True, help="Bring in history, documents, conversations or an export.")


@import_.command("git")
def git_history(
    revision: Annotated[str | None, typer.Argument(help="A branch or commit. Default: HEAD.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only this many of the newest commits.")
    ] = None,
) -> None:
    """Import commit messages, newest first. It resumes, and never overwrites an agent's reasons."""
    with Workspace.open() as workspace:
        import_history(workspace, revision, limit)


@contextmanager
def _progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def import_history(workspace: Workspace, revision: str | None = None, limit: int | None = None) -> None:
    """Import under a progress bar, and say how it went."""
    catch_up(workspace, imports=False)  # or a rewritten commit would be imported beside its old memory
    with _progress_bar("Importing commits") as progress:
        report = import_git(workspace, progress, revision=revision, limit=limit)
    if not report.imported and not report.known:
        workspace.client.import_lines(b"")  # a repository without commits is a listed project all the same
    known = f"; {counted(report.known, 'was', 'were')} there already" if report.known else ""
    masked = masked_among(report.masked, "commit")
    print(f"Imported {counted(report.imported, 'commit')} into {workspace.project}{known}.{masked}")
    warn(f"Refused {refusal}" for refusal in report.refused)
    tip = find_commit(workspace.require_root(), revision or "HEAD")
    if tip and not limit and (notice := fill_soon(workspace, tip)):
        print(notice)
    survey(workspace, seconds=0)


@import_.command("docs")
def documents(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what each file would give, and store nothing.")
    ] = False,
) -> None:
    """Import decision records and agent instructions. It reads other Markdown too, and later edits."""
    with Workspace.open() as workspace:
        with _progress_bar("Reading documents") as progress:
            report = import_docs(workspace, progress, dry_run=dry_run)
        if not dry_run:
            catch_up(workspace)
    lines = [report.summary(dry_run), *(report.read if dry_run else ()), *report.changes(dry_run)]
    print(printable("\n".join(lines)))
    warn(report.problems())


def import_rules(workspace: Workspace) -> None:
    """Take in the decision records and instructions for agents, and say what else there is."""
    with _progress_bar("Reading documents") as progress:
        report = import_docs(workspace, progress, with_manual=False)
    if report.read:
        print(f"Decision records and instructions for agents. {report.summary()}")
    for retired in report.retired:
        print(printable(f"Retired the memories of {retired}."))
    if left := sum(map(len, report.skipped.values())):
        print(f"Left out {counted(left, 'other document')}. See `cortex import docs --dry-run`.")
    warn(report.problems())


@import_.command("transcripts")
def transcripts(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True, metavar="LOG", help="Logs, or folders of them. Default: this repository's."
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow/--once", help="Have hooks store conversations from now on, or not.")
    ] = True,
    stop: Annotated[
        bool, typer.Option("--stop", help="Import nothing, and have hooks stop storing them.")
    ] = False,
) -> None:
    """Import your agents' conversations. They are redacted, and it is safe to repeat."""
    with Workspace.open() as workspace:
        settings = workspace.client.settings
        following = Capture(settings.home).conversations(settings.server, workspace.project)
        if stop:
            switch(following, on=False)
            print(f"Hooks no longer store conversations in {workspace.project}. Stored ones are kept.")
            return
        done = import_transcripts(workspace, paths or [])
        masked = masked_among(done.masked, "message")
        messages = counted(done.stored, "new message")
        print(f"Imported {messages} from {counted(done.conversations, 'conversation')}.{masked}")
        if done.skipped:
            print("Left out:")
        for cause, count in done.skipped.most_common():
            print(f"  {cause}: {count:,}")
        warn(done.notices)
        if follow and not paths and switch(following, on=True):
            print("Hooks now keep them current. `cortex import transcripts --stop` ends that.")


@import_.command("jsonl")
def jsonl_file(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="The file, or - for standard input.")],
    project: Project = None,
) -> None:
    """Import an export, or one write on each line. Safe to repeat."""
    _run_import(project, jsonl.lines, file)


@import_.command("claude-memory")
def claude_memory_folder(
    folder: Annotated[Path | None, typer.Argument(help="Default: the one for this repository.")] = None,
    project: Project = None,
) -> None:
    """Import Claude Code's memory folder. Safe to repeat."""
    if not folder:
        with Workspace.open(project=project) as workspace:
            main = work_trees(workspace.root)[0] if workspace.root else workspace.cwd
        folder = memory_folder(main)
    _run_import(project, claude_memory.lines, folder)


@import_.command("mcp-memory")
def mcp_memory_file(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="Its memory.jsonl, or the older memory.json.")],
    project: Project = None,
) -> None:
    """Import the official MCP memory server's graph. Safe to repeat."""
    _run_import(project, mcp_memory.lines, file)


def _run_import(
    project: str | None, read: Callable[[Source, Report], Iterable[Line]], source: Source
) -> None:
    """Stores what can be stored, and exits with 1 if anything was refused."""
    report = Report()
    with Workspace.open(project=project) as workspace:
        upload(workspace.client, read(source, report), report)
    refused = f"; refused {report.refused:,}" if report.refused else ""
    masked = masked_among(report.masked, "record")
    print(f"Stored {counted(report.stored, 'record')} in {workspace.project}{refused}.{masked}")
    warn(report.reasons)
    if report.refused:
        raise typer.Exit(1)
