"""The sync that git's hooks start in the background."""

import time
from contextlib import suppress
from pathlib import Path

from cortex_memory.client.sharing import remote
from cortex_memory.client.sharing.exchange import exchange
from cortex_memory.client.workspace import Workspace

# `git pull` runs one of the first two. Git has no hook after a push, so the last waits for it to end.
_SHARING_HOOKS = ("post-merge", "post-rewrite", "pre-push")
_PUSH_SECONDS = 1800


def after(workspace: Workspace, hook: str) -> None:
    """Nobody reads what it would say: `cortex status` shows what is left unsent."""
    if hook in _SHARING_HOOKS and (found := remote.find(workspace, background=True)):
        if hook == "pre-push":
            _await_pushes(found.root)
        exchange(workspace, found)


def _await_pushes(root: Path) -> None:
    """Until then its commits count as unpushed. A hook manager may stand between git and us, so we look."""
    import psutil  # slow to load

    pushes = []
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if process.info["name"] == "git" and "push" in process.cmdline() and Path(process.cwd()) == root:
                pushes.append(process)
    deadline = time.monotonic() + _PUSH_SECONDS
    for push in pushes:
        with suppress(psutil.Error):
            while push.is_running() and push.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.1)
