import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from cortex_memory.cli.output import warn
from cortex_memory.client import conversations
from cortex_memory.client.capture import Capture, switch
from cortex_memory.client.git.checkout import work_trees
from cortex_memory.client.transcripts.log import Log
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid, TooLarge


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Logs, or folders of them. Default: this repository's."),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow/--once", help="Whether hooks keep conversations current from now on.")
    ] = True,
    stop: Annotated[bool, typer.Option("--stop", help="Import nothing, and stop following.")] = False,
) -> None:
    """Import Claude Code and Codex conversations, redacted. Safe to repeat."""
    with Workspace.open() as workspace:
        settings = workspace.client.settings
        capture = Capture(settings.home)
        following = capture.conversations(settings.server, workspace.project)
        if stop:
            switch(following, on=False)
            print(f"Hooks no longer store conversations in {workspace.project}. Stored ones are kept.")
            return
        trees = work_trees(workspace.root) if workspace.root else [workspace.cwd]
        logs = _named(paths) if paths else (log for log in _found(_client_folders()) if _tree(log, trees))
        stored = [
            _import(workspace, log, _tree(log, trees) or Path(os.path.realpath(log.cwd)))
            for log in logs
            if not capture.off_record(log.session).exists()
        ]
        print(f"Imported {sum(stored):,} new messages from {len(stored):,} conversations.")
        if follow and not paths and switch(following, on=True):
            print("Hooks now keep them current. `cortex import transcripts --stop` ends that.")


def _client_folders() -> list[Path]:
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [claude / "projects", codex / "sessions", codex / "archived_sessions"]


def _found(folders: list[Path]) -> Iterator[Log]:
    for path in sorted(path for folder in folders for path in folder.rglob("*.jsonl")):
        try:
            if (log := Log(path)).session:
                yield log
        except OSError as error:
            warn([f"Skipped {path}: {error.strerror}."])


def _named(paths: list[Path]) -> Iterator[Log]:
    for path in paths:
        if path.is_dir():
            yield from _found([path])
        elif (log := Log(path)).session:
            yield log
        else:
            raise Invalid(
                f"{path} is not a Claude Code or Codex log in UTF-8. Give one of their .jsonl files."
            )


def _tree(log: Log, trees: list[Path]) -> Path | None:
    """The work tree that a conversation took place in. A repository nested in one is another project."""
    cwd = Path(os.path.realpath(log.cwd))
    top = next((place for place in (cwd, *cwd.parents) if place in trees or (place / ".git").exists()), None)
    return top if log.cwd and top in trees else None


def _import(workspace: Workspace, log: Log, root: Path) -> int:
    stored = 0
    try:
        for batch in log.batches(root):
            stored += conversations.append(workspace.client, log.session, **batch).stored
    except (Invalid, TooLarge) as error:
        warn([f"Stopped reading {log.path}: {error}"])
    if log.unreadable:
        warn([f"Skipped {log.unreadable} lines of {log.path} that are broken or over 16 MB."])
    return stored
