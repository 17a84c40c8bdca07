"""What the agent's tools work with."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cortex_memory.agent.approvals import Approvals
from cortex_memory.agent.conversation import Conversation
from cortex_memory.agent.undo import Journal
from cortex_memory.client.workspace import Workspace


@dataclass(frozen=True)
class Desk:
    workspace: Workspace
    root: Path
    conversation: Conversation
    journal: Journal
    approvals: Approvals
    stop: threading.Event
    study: Callable[[str], str]
