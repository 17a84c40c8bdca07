"""`cortex import transcripts`: finding a repository's logs, storing them, and accounting for the rest."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zstandard import ZstdError

from cortex_memory import integrations
from cortex_memory.client.git.checkout import work_trees
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.capture import Capture
from cortex_memory.integrations.client import Client
from cortex_memory.integrations.transcripts.log import BROKEN, Log
from cortex_memory.protocol.errors import Invalid, NotFound, TooLarge
from cortex_memory.protocol.render.text import counted

_IMPORTED = ("claude", "codex", "copilot", "gemini", "opencode")
_NO_LOG = "files that are no client's log"
_UNREADABLE = "files that cannot be read"
_ELSEWHERE = "conversations in other repositories"
_GONE = "conversations in folders that no longer exist"
_NOWHERE = "conversations that do not say where they took place"
_PAUSED = "conversations that went on during a pause"


@dataclass
class Imported:
    conversations: int = 0
    stored: int = 0
    masked: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by cause
    notices: list[str] = field(default_factory=list)


def import_transcripts(workspace: Workspace, paths: Sequence[Path]) -> Imported:
    """The logs in `paths` or, with none, those of this repository wherever the clients keep them."""
    done = Imported()
    trees = work_trees(workspace.root) if workspace.root else [workspace.cwd]
    clients = [integrations.load(name) for name in _IMPORTED]
    capture = Capture(workspace.client.settings.home)
    chosen: list[Log] = []
    unplaced: dict[str, Log] = {}  # one for each folder
    for log, is_named in _named(paths, clients, done) if paths else _found(clients, done):
        cause = None if is_named else _why_not_here(log, trees)
        if not cause and capture.off_record(log.session).exists():
            cause = _PAUSED
        if not cause:
            chosen.append(log)
            continue
        done.skipped[cause] += 1
        if cause in (_GONE, _NOWHERE):
            unplaced[log.cwd] = log
    _link_forks(workspace, chosen)
    for log in chosen:
        is_foreign = _why_not_here(log, trees) and log.cwd
        _store(workspace, log, [*trees, Path(os.path.realpath(log.cwd))] if is_foreign else trees, done)
    if unplaced:
        done.notices.append(
            "If a conversation belongs here, as one in a removed worktree does, name its log:"
        )
        likeliest = sorted(unplaced.values(), key=lambda log: trees[0].name not in log.cwd)
        done.notices += [f"  {log.cwd or 'No folder'}: {log.path}" for log in likeliest[:5]]
    return done


def _found(clients: Sequence[Client], done: Imported) -> Iterator[tuple[Log, bool]]:
    for client in clients:
        for path in sorted(client.log_paths()):
            yield from ((log, False) for log in _logs_in(path, [client], done))


def _named(paths: Iterable[Path], clients: Sequence[Client], done: Imported) -> Iterator[tuple[Log, bool]]:
    for named in paths:
        files = sorted(file for file in named.rglob("*") if file.is_file()) if named.is_dir() else [named]
        for file in files:
            unreadable = done.skipped[_UNREADABLE]
            logs = _logs_in(file, clients, done)
            if not logs and file == named:
                titles = ", ".join(client.title for client in clients)
                problem = f"{file} is not a log in UTF-8."
                if done.skipped[_UNREADABLE] > unreadable:
                    problem = done.notices[-1]
                raise Invalid(f"{problem} Give a log of {titles}.")
            # opencode's database holds every project's conversations, so naming it does not choose them all.
            yield from ((log, file.suffix != ".db") for log in logs)


def _logs_in(path: Path, clients: Sequence[Client], done: Imported) -> list[Log]:
    try:
        for client in clients:
            if headers := client.headers(path):
                return [Log(client, path, header) for header in headers if header.session]
    except (OSError, ZstdError) as error:
        done.notices.append(f"Cannot read {path}: {error}.")
        done.skipped[_UNREADABLE] += 1
    else:
        done.skipped[_NO_LOG] += 1
    return []


def _why_not_here(log: Log, trees: Sequence[Path]) -> str | None:
    """A repository that is nested in one of the work trees is another project."""
    if not log.cwd:
        return _NOWHERE
    cwd = Path(os.path.realpath(log.cwd))
    for place in (cwd, *cwd.parents):
        if place in trees:
            return None
        if os.path.exists(place / ".git"):  # noqa: PTH110 - this one survives a folder that it may not enter
            return _ELSEWHERE
    return _ELSEWHERE if os.path.isdir(cwd) else _GONE  # noqa: PTH112


def _link_forks(workspace: Workspace, logs: Sequence[Log]) -> None:
    """A fork leaves out what is stored under its parent. If that is lost, its first fork stands in."""
    holders = {log.session: log for log in logs}
    for log in logs:
        if not log.forked_from:
            continue
        if log.forked_from not in holders:
            parent = log.find_parent() if _is_stored(workspace, log.forked_from) else None
            holders[log.forked_from] = parent or log
        if (holder := holders[log.forked_from]) is not log:
            log.parent = Log(holder.client, holder.path, holder.header)  # a copy, with counts of its own


def _is_stored(workspace: Workspace, session: str) -> bool:
    try:
        return workspace.client.conversation(session).messages > 0
    except (NotFound, Invalid):
        return False


def _store(workspace: Workspace, log: Log, trees: Sequence[Path], done: Imported) -> None:
    try:
        for batch in log.batches(trees):
            appended = workspace.client.append(log.session, **batch)
            done.stored += appended.stored
            done.masked += appended.masked
    except (Invalid, TooLarge, OSError, ZstdError) as error:
        done.notices.append(f"Stopped reading {log.path}: {error}")
    if log.skipped[BROKEN]:
        lines = counted(log.skipped[BROKEN], "line")
        done.notices.append(f"Skipped {lines} of {log.path}: broken, or over 16 MB.")
    done.conversations += 1
    done.skipped += log.skipped
