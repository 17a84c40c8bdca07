"""The shell tool, and which commands may run without asking."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cortex_memory.agent.conversation import AGENT
from cortex_memory.agent.desk import Desk
from cortex_memory.client import operations
from cortex_memory.client.git.checkout import find_commit
from cortex_memory.client.git.runner import ask
from cortex_memory.protocol.errors import Forbidden
from cortex_memory.protocol.limits import KB, clip
from cortex_memory.protocol.render import upkeep

SECONDS = 600
OUTPUT_BYTES = 4 << 20
_SECRETS = ("CORTEX_TOKEN", "CORTEX_MCP_TOKEN", "CORTEX_LLM_KEY", "CORTEX_DSN")
# Plain words and quoted text only: nothing that chains, redirects or substitutes.
_SIMPLE = re.compile(r"""(?:[\w @%+=:,./*-]|'[^']*'|"[^"$`\\]*")*+""")


def is_listed(command: str, allowed: Sequence[str]) -> bool:
    """Whether `command` is a listed one, with at most further plain arguments."""
    command = command.strip()
    return any(
        command == start or (command.startswith(f"{start} ") and _SIMPLE.fullmatch(command[len(start) :]))
        for start in map(str.strip, allowed)
    )


def shell(desk: Desk, command: str, why: str = "") -> str:
    """Run a shell command in the top folder. With `git commit`, give the change's reason as `why`."""
    if not desk.may_run(command):
        raise Forbidden("The user has not allowed this command. Use the other tools, or say what you need.")
    head = find_commit(desk.root)
    with desk.journal.watching() as changed:
        output = _run(command, desk.root)
    desk.changed.extend(changed)
    # The reflog tells a commit from a checkout or a pull.
    if find_commit(desk.root) != head and (ask(desk.root, "reflog", "-1", "--format=%gs") or "").startswith(
        "commit"
    ):
        task = next(m.text for m in reversed(desk.conversation.messages) if m.role == "user")
        reason = why or f"The task was: {clip(task, 2 * KB)}"
        done = operations.register_change(
            desk.workspace, why=reason, agent=AGENT, session=desk.conversation.id
        )
        output += f"\n{upkeep.registered(done)}"
    return output


def _run(command: str, folder: Path) -> str:
    with subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in _SECRETS},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:

        def stop() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        deadline = threading.Timer(SECONDS, stop)
        deadline.start()
        try:
            assert process.stdout
            if len(output := process.stdout.read(OUTPUT_BYTES)) < OUTPUT_BYTES:
                process.wait()
        finally:
            deadline.cancel()
            stop()
    killed = process.returncode == -signal.SIGKILL
    ending = (
        f"Stopped: a command gets {SECONDS} s and 4 MB of output."
        if killed
        else f"Exit {process.returncode}."
    )
    return f"{output.decode(errors='replace').rstrip()}\n{ending}".lstrip()
