"""The shell tool."""

import os
import select
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from cortex_memory.agent.conversation import AGENT
from cortex_memory.agent.desk import Desk
from cortex_memory.client import operations
from cortex_memory.client.git.checkout import find_commit
from cortex_memory.client.git.runner import ask
from cortex_memory.protocol.limits import KB, clip
from cortex_memory.protocol.render import upkeep

SECONDS = 600
OUTPUT_BYTES = 4 << 20
_SECRETS = ("CORTEX_TOKEN", "CORTEX_MCP_TOKEN", "CORTEX_LLM_KEY", "CORTEX_DSN", "CORTEX_DISCORD_TOKEN")
_POLL_SECONDS = 0.05


def shell(desk: Desk, command: str, why: str = "") -> str:
    """Run a shell command in the top folder. With `git commit`, give the change's reason as `why`."""
    desk.approvals.require_command(command)
    head = find_commit(desk.root)
    with desk.journal.watching_all():
        output = _run(command, desk.root, desk.stop)
    if find_commit(desk.root) != head and last_move_was_a_commit(desk.root):
        reason = why or f"The task was: {clip(desk.conversation.task, 2 * KB)}"
        done = operations.register_change(
            desk.workspace, why=reason, agent=AGENT, session=desk.conversation.id
        )
        output += f"\n{upkeep.registered(done)}"
    return output


def last_move_was_a_commit(root: Path) -> bool:
    """HEAD also moves by a checkout or a pull. The reflog tells them apart."""
    last_move = ask(root, "reflog", "-1", "--format=%gs") or ""
    return last_move.startswith("commit")


def _run(command: str, folder: Path, stop: threading.Event) -> str:
    output = bytearray()
    with subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name.upper() not in _SECRETS},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            ending = _follow(process, output, stop)
        finally:
            _end(process)
    return f"{output[:OUTPUT_BYTES].decode(errors='replace').rstrip()}\n{ending}".lstrip()


def _follow(process: subprocess.Popen[bytes], output: bytearray, stop: threading.Event) -> str:
    """Gather the command's output until there is a reason to end, and give that reason."""
    assert process.stdout
    deadline = time.monotonic() + SECONDS
    while not stop.is_set():
        if time.monotonic() > deadline or len(output) >= OUTPUT_BYTES:
            return f"Stopped: a command gets {SECONDS} s and 4 MB of output."
        has_ended = process.poll() is not None  # asked before the read, so that its last words are not lost
        piece = b""
        if select.select([process.stdout], [], [], _POLL_SECONDS)[0]:
            piece = os.read(process.stdout.fileno(), 64 * KB)
        if piece:
            output += piece
        elif has_ended:
            return f"Exit {process.returncode}."
        else:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
    return "Stopped by the user."


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the command and all that it started. They are asked first, so that git can remove its locks."""
    family = []
    if process.poll() is None:
        # Some leave the process group, as `timeout` does.
        with suppress(psutil.Error):
            shell = psutil.Process(process.pid)
            family = [shell, *shell.children(recursive=True)]
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    _, survivors = psutil.wait_procs(family, timeout=1)
    for member in survivors:
        with suppress(psutil.Error):
            member.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
