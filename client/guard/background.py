"""Having another process fingerprint history, which takes a minute or two in a large repository."""

import os
import subprocess
import sys
import threading
from pathlib import Path

HOOK_NAME = "guard"  # as in `cortex sync --hook guard`


def start_fingerprinting(root: Path, home: Path, server: str, project: str, token: str | None = None) -> None:
    """It ends by itself, and at once if another is at work. It never starts the daemon."""
    settings = {"CORTEX_HOME": str(home), "CORTEX_SERVER": server, "CORTEX_PROJECT": project}
    if token:
        settings["CORTEX_TOKEN"] = token
    inherited = {name: value for name, value in os.environ.items() if not value.startswith("${")}
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "cortex_memory.cli", "sync", "--hook", HOOK_NAME],
        cwd=root,
        env=inherited | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
