"""What a tool is given besides its arguments."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cortex_memory.client.api import Cortex
from cortex_memory.client.git.checkout import current_branch
from cortex_memory.client.git.runner import GitError
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render


@dataclass(frozen=True)
class Call:
    workspace: Workspace
    agent: str | None  # the client's name for itself
    session: str | None

    @property
    def client(self) -> Cortex:
        return self.workspace.client

    def paths(self, paths: list[str] | None) -> list[str] | None:
        """Agents send absolute paths, and paths from a subfolder."""
        return paths and [self.workspace.relative(path) for path in paths]

    def write(self, kind: str, **fields: Any) -> str:
        """Record a memory, or spool it, and word the reply."""
        fields = {"agent": self.agent, "session": self.session, "branch": self._branch()} | fields
        memory = self.client.write_or_spool(kind, **fields | {"paths": self.paths(fields.get("paths"))})
        if not memory:
            return (
                "Cortex cannot be reached, so this is spooled and will be delivered later. Do not resend it."
            )
        verb = "Revised" if memory.revision > 1 else "Recorded"
        return f"{verb} in project {self.client.project}: {render.line(memory)}"

    def _branch(self) -> str | None:
        with suppress(GitError):  # a label is not worth losing the write for
            return current_branch(self.workspace.root) if self.workspace.root else None
        return None
