"""What a tool is given besides its arguments."""

from dataclasses import dataclass
from typing import Any

from cortex_memory.client.api import Cortex
from cortex_memory.client.curation import rivals_text
from cortex_memory.client.follow import checked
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

    def write(self, kind: str, **fields: Any) -> str:
        """Record a memory, or spool it, and word the reply."""
        fields = {"agent": self.agent, "session": self.session, "branch": self.workspace.branch()} | fields
        if fields.get("paths"):
            fields |= checked.anchored(self.workspace, fields["paths"])
        memory = self.client.write_or_spool(kind, **fields)
        if not memory:
            return (
                "Cortex cannot be reached, so this is spooled and will be delivered later. Do not resend it."
            )
        verb = "Revised" if memory.revision > 1 else "Recorded"
        return f"{verb} in project {self.client.project}: {render.line(memory)}{rivals_text(memory)}"
