"""How far a work tree has been reported to the daemon. It is kept in CORTEX_HOME, and safe to delete."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from cortex_memory.client.workspace import Workspace
from cortex_memory.home.folders import write_private
from cortex_memory.protocol.errors import Conflict


@dataclass
class Position:
    followed: str | None = None  # HEAD when rewrites were last looked for
    reflog: int = 0  # and the length of its reflog
    imported: str | None = None  # HEAD when commits were last imported
    main: str | None = None  # the main line's tip when documents were last read
    caught_up: str | None = None  # the state of git's files when a sync last left nothing to do
    branches: list[str] = field(default_factory=list)  # those that have been checked out here


_POSITION = TypeAdapter(Position)


def load(workspace: Workspace) -> Position:
    try:
        return _POSITION.validate_json(beside(workspace, ".json").read_bytes())
    except (FileNotFoundError, ValidationError):  # a crash may have emptied it
        return Position()


@contextmanager
def advancing(workspace: Workspace, wait: float) -> Iterator[Position]:
    """One sync at a time in a work tree. The position is saved only if the block succeeds."""
    try:
        with FileLock(beside(workspace, ".lock"), timeout=wait):
            before = load(workspace)
            position = replace(before)
            yield position
            if position != before:
                write_private(beside(workspace, ".json"), json.dumps(asdict(position)))
    except Timeout:
        raise Conflict(f"Another sync of {workspace.root} is running. Try again when it ends.") from None


def beside(workspace: Workspace, suffix: str) -> Path:
    """A file that belongs to this work tree, project and server."""
    settings = workspace.client.settings
    name = hashlib.sha256(repr((settings.server, workspace.project, workspace.root)).encode()).hexdigest()
    return settings.home / "sync" / f"{name[:16]}{suffix}"
