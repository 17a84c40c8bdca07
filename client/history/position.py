"""How far a work tree has been reported to the daemon. It is kept in CORTEX_HOME, and safe to delete."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from cortex_memory.client.workspace import Workspace
from cortex_memory.home.folders import write_private
from cortex_memory.protocol.errors import Conflict


@dataclass
class Position:
    followed: str | None = None  # HEAD when rewrites were last looked for
    reflog: int = 0  # and the length of its reflog
    imported: str | None = None  # HEAD when commits were last imported
    main: str | None = None  # the main line's tip when documents were last read
    branches: list[str] = field(default_factory=list)  # those that have been checked out here


def load(workspace: Workspace) -> Position:
    file = _file(workspace)
    return Position(**json.loads(file.read_bytes())) if file.exists() else Position()


@contextmanager
def advancing(workspace: Workspace, wait: float) -> Iterator[Position]:
    """One sync at a time in a work tree. The position is saved only if the block succeeds."""
    try:
        with FileLock(_file(workspace).with_suffix(".lock"), timeout=wait):
            before = load(workspace)
            position = replace(before)
            yield position
            if position != before:
                write_private(_file(workspace), json.dumps(asdict(position)))
    except Timeout:
        raise Conflict(f"Another sync of {workspace.root} is running. Try again when it ends.") from None


def _file(workspace: Workspace) -> Path:
    settings = workspace.client.settings
    name = hashlib.sha256(repr((settings.server, workspace.project, workspace.root)).encode()).hexdigest()
    return settings.home / "sync" / f"{name[:16]}.json"
