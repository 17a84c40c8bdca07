import json
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.servers import wait_until
from tests.shims import COMMAND, Shim

WRAPPED = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *COMMAND]


def fake_git(folder, script):
    """An environment whose git runs `script` first."""
    git = folder / "bin" / "git"
    git.parent.mkdir()
    git.write_text(f'#!/bin/sh\n{script}\nexec "{shutil.which("git")}" "$@"\n')
    git.chmod(0o755)
    return {"PATH": f"{git.parent}{os.pathsep}{os.environ['PATH']}"}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("mid_call", [False, True])
def test_the_shim_and_its_git_leave_with_their_parent_though_the_pipe_is_open(
    wired, repo, tmp_path, mid_call
):
    started = tmp_path / "started"
    with Shim(
        repo.path, command=WRAPPED, env=fake_git(tmp_path, f'touch "{started}"; exec sleep 600')
    ) as shim:
        if mid_call:
            shim.send(
                id="slow", method="tools/call", params={"name": "register_change", "arguments": {"what": "x"}}
            )
            wait_until(started.exists)
        family = psutil.Process(shim.process.pid).children(recursive=True)
        assert len(family) >= 1 + mid_call
        shim.process.kill()
        wait_until(lambda: all(map(is_gone, family)))


def test_the_shim_leaves_at_the_end_of_its_input(shim):
    shim.process.stdin.close()
    assert shim.process.wait() == 0


@pytest.mark.parametrize("gave_up", [False, True])
def test_a_client_that_gave_up_on_its_probe_during_a_slow_start_is_served(repo, gave_up):
    client = {"name": "copilot", "version": "1"}
    envelope = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in envelope.items()}
    requests = [{"id": 1, "method": "server/discover", "params": {"_meta": meta}}]
    if gave_up:
        greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        requests.append({"id": 2, "method": "initialize", "params": greeting})
    with subprocess.Popen(COMMAND, cwd=repo.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shim:
        shim.stdin.write("".join(json.dumps({"jsonrpc": "2.0"} | each) + "\n" for each in requests).encode())
        shim.stdin.flush()
        reply = json.loads(shim.stdout.readline())
    assert reply["id"] == requests[-1]["id"]
    assert "tools" in reply["result"]["capabilities"]


def test_noise_and_a_git_that_reads_its_input_do_not_touch_the_protocol(wired, repo, tmp_path, cortex):
    sha = repo.commit("Начало", {"my café/a.py": "1\n"})
    # `anyio` loads with the SDK, so this stands for any library that prints when it is imported.
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'anyio' and os.write(1, b'noise'))\n"
    )
    env = fake_git(tmp_path, "cat >/dev/null </dev/stdin; echo noise >&2")
    with Shim(repo.path, env=env | {"PYTHONPATH": str(tmp_path), "PYTHONIOENCODING": "cp1252"}) as shim:
        shim.call("register_change", what="Повтор", cwd="my café")
        assert "Повтор" in shim.call("recall", ref=sha)
    assert cortex.memory(sha).what == "Повтор"


def test_a_change_is_saved_though_git_hangs(wired, repo, tmp_path, cortex):
    repo.commit("Start")
    with Shim(repo.path, env=fake_git(tmp_path, "exec sleep 600")) as shim:
        assert "Git data is missing" in shim.call("register_change", what="Still kept")
    assert cortex.memories().memories[0].what == "Still kept"
