"""What the agent's tools work with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cortex_memory.agent.conversation import Conversation
from cortex_memory.agent.undo import Journal
from cortex_memory.client.workspace import Workspace


@dataclass(frozen=True)
class Desk:
    workspace: Workspace
    root: Path
    conversation: Conversation
    journal: Journal
    may_run: Callable[[str], bool]  # whether the user allows a shell command
    study: Callable[[str], str]
    changed: list[str] = field(default_factory=list)  # files, in this turn
