"""What is particular to each agent client: one module each, over `wiring`, `hook` and `transcripts`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_memory.integrations.client import Client

NAMES = ("claude", "codex", "copilot", "gemini", "opencode", "cursor", "vscode")


def load(name: str) -> "Client":
    """A hook loads only the client that it answers."""
    client: Client = importlib.import_module(f"{__name__}.{name}").CLIENT
    return client


def load_all() -> list["Client"]:
    return [load(name) for name in NAMES]
