"""The command that clients run to reach this installation of Cortex."""

import os
import shlex
import subprocess
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from cortex_memory.home.folders import default_cache, default_home
from cortex_memory.home.settings import Settings
from cortex_memory.home.tokens import DEFAULT_SERVER

PASSED_ON = ("CORTEX_HOME", "CORTEX_CACHE", "CORTEX_SERVER")


@dataclass(frozen=True)
class Launch:
    program: str
    variables: dict[str, str] = field(default_factory=dict)  # written out, as some clients scrub theirs

    @property
    def portable(self) -> bool:
        """Whether the same entry would work on a teammate's machine."""
        return self.program == "cortex" and not self.variables

    def shell(self, *arguments: str) -> str:
        """The command as someone would type it."""
        variables = [f"{name}={shlex.quote(value)}" for name, value in self.variables.items()]
        return " ".join([*variables, shlex.join([self.program, *arguments])])


def launch_for(settings: Settings) -> Launch:
    """The command, with each setting that a process could not work out in an empty environment."""
    defaults_moved = "XDG_DATA_HOME" in os.environ
    variables = {}
    if defaults_moved or settings.home != default_home():
        variables["CORTEX_HOME"] = str(settings.home)
    if defaults_moved or settings.cache != default_cache():
        variables["CORTEX_CACHE"] = str(settings.cache)
    if settings.server != DEFAULT_SERVER:
        variables["CORTEX_SERVER"] = settings.server
    return Launch(_program(), variables)


def _program() -> str:
    """Plain `cortex` if a fresh shell finds this installation by that name, else its full path."""
    ours = Path(sysconfig.get_path("scripts"), "cortex")
    found = _found_by_a_fresh_shell()
    return "cortex" if found and Path(found).resolve() == ours.resolve() else str(ours)


def _found_by_a_fresh_shell() -> str | None:
    """Our own PATH proves nothing: `uv run` and an activated environment add to it only for now."""
    try:
        asked = subprocess.run(
            [os.environ.get("SHELL", "/bin/sh"), "-l", "-c", "command -v cortex"],
            env={"HOME": str(Path.home()), "PATH": os.defpath},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=5,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(asked.stdout).strip().rpartition("\n")[2]


def runs_cortex(words: Sequence[str], subcommand: str) -> bool:
    """Whether a command line runs `cortex SUBCOMMAND`, directly or through a runner such as uvx."""
    return any(Path(word).stem == "cortex" and following == subcommand for word, following in pairwise(words))
