from cortex_memory.client.launcher import stop_daemon
from cortex_memory.daemon.postgres import cluster
from cortex_memory.protocol.settings import load_settings

GROUP = "Run the daemon"


def command() -> None:
    """Stop the daemon, and the embedded Postgres."""
    home = load_settings().home
    stopped = stop_daemon(home)
    cluster.stop(home)  # it outlives a daemon that was killed
    print("Cortex stopped." if stopped else "Cortex was not running.")
