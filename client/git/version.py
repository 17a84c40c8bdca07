"""The oldest git that Cortex works with."""

import re
import shutil
from pathlib import Path

from cortex_memory.client.git.runner import GitError, run

OLDEST = (2, 31)  # for `--diff-merges=first-parent`


def require() -> str:
    """The version of the git on PATH, if it is new enough."""
    fix = "Install git {}.{} or later.".format(*OLDEST)
    if not shutil.which("git"):
        raise GitError(f"There is no git on PATH. {fix}")
    version = run(Path("/"), "version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
        raise GitError(f"git {version} is too old for Cortex. {fix}")
    return version
