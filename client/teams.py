"""A client for the routes that belong to no one project."""

from cortex_memory.client.api import Cortex
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.settings import Settings


def daemon_client(settings: Settings | None = None) -> Cortex:
    """Works in any folder. Given settings name a daemon that should be running: none is started."""
    return Workspace.open(project="_daemon", settings=settings, start=settings is None).client
