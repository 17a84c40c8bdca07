"""What a tool is given besides its arguments."""

from dataclasses import dataclass
from typing import Any

from cortex_memory.client import operations
from cortex_memory.client.api import Api
from cortex_memory.client.history.meant import Caller, tree_meant
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.render import upkeep


@dataclass(frozen=True)
class Call:
    workspace: Workspace
    caller: Caller
    names_cwd: bool  # the agent has said where it works

    @property
    def client(self) -> Api:
        return self.workspace.client

    @property
    def agent(self) -> str | None:
        return self.caller.agent

    @property
    def session(self) -> str | None:
        return self.caller.session

    def write(self, kind: str, **fields: Any) -> str:
        """Record a memory, or spool it, and word the reply."""
        writer = {"agent": self.agent, "session": self.session}
        return upkeep.written(operations.remember(self.workspace, kind, **writer | fields))

    def register(self, sha: str | None, **reasons: Any) -> str:
        """Record a commit's reasons, or spool them, and word the reply."""
        workspace = self.workspace
        # Each worktree has a HEAD of its own.
        if not self.names_cwd and (not sha or sha.strip().upper().startswith(("HEAD", "@"))):
            root = tree_meant(workspace, self.caller, reasons["what"])
            if workspace.root and root != workspace.root and root != workspace.cwd:
                workspace = Workspace(root, root, self.client)
        writer = {"agent": self.agent, "session": self.session}
        return upkeep.registered(operations.register_change(workspace, sha=sha, **writer, **reasons))
