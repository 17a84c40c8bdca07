from cortex_memory.client import launcher
from cortex_memory.protocol.settings import load_settings

GROUP = "Run the daemon"


def command() -> None:
    """Start the daemon in the background, and wait until it answers."""
    settings = load_settings()
    launcher.start_daemon(settings)
    if daemon := launcher.running(settings.home):
        print(f"Cortex is running at {daemon.url} (pid {daemon.pid}) on {daemon.store}.")
    else:
        print(f"A Cortex that was not started from {settings.home} already answers at {settings.server}.")
