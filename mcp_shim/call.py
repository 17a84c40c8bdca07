"""What a tool is given besides its arguments."""

from dataclasses import dataclass
from typing import Any

from cortex_memory.client import operations
from cortex_memory.client.api import Api
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.render import upkeep


@dataclass(frozen=True)
class Call:
    workspace: Workspace
    agent: str | None  # the client's name for itself
    session: str | None

    @property
    def client(self) -> Api:
        return self.workspace.client

    def write(self, kind: str, **fields: Any) -> str:
        """Record a memory, or spool it, and word the reply."""
        writer = {"agent": self.agent, "session": self.session}
        return upkeep.written(operations.remember(self.workspace, kind, **writer | fields))
