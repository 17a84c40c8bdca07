"""Cortex as users install it, away from the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cortex_memory.daemon.postgres.programs import install as install_programs
from e2e.harness import agents
from e2e.harness.model import Call
from tests.repos import Repo
from tests.servers import CACHE

CHECKOUT = Path(__file__).parents[1]


def uv(*args, **env):
    subprocess.run(["uv", "--quiet", *map(str, args)], env=os.environ | env, check=True)


def from_a_wheel(machine):
    """Into an environment that no shell has on its PATH."""
    uv("build", "--out-dir", machine.top / "dist", CHECKOUT)  # the wheel is built from the sdist
    [wheel] = (machine.top / "dist").glob("*.whl")
    uv("venv", "--python", sys.executable, machine.top / "venv")
    uv("pip", "install", "--python", machine.top / "venv", wheel)
    machine.program = machine.top / "venv/bin/cortex"
    return str(machine.program)


def as_a_tool_from_git(machine):
    """The README's way, on the Python that it names."""
    tools, programs = machine.top / "tools", machine.home / ".local/bin"
    source = f"git+{CHECKOUT.as_uri()}@{Repo(CHECKOUT).head}"
    version = re.search(r"uv tool install --python (\S+) git\+URL", (CHECKOUT / "README.md").read_text())[1]
    python = install_programs(CACHE, [f"python={version}"]) / "bin/python"  # uv would fetch one from GitHub
    uv("tool", "install", "--python", python, source, UV_TOOL_DIR=tools, UV_TOOL_BIN_DIR=programs)
    machine.write(".profile", 'export PATH="$HOME/.local/bin:$PATH"\n')
    machine.program = programs / "cortex"
    return "cortex"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("install", [from_a_wheel, as_a_tool_from_git])
def test_an_installed_cortex_does_the_main_job(machine, install):
    command = install(machine)
    repo = machine.repo()
    machine.cortex("init", repo.path, "--client", "claude")
    assert json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]["cortex"]["command"] == command

    repo.commit("Retry charges", {"src/retry.py": "ATTEMPTS = 3\n"})
    register = Call("register_change", what="Retry failed charges", why="The gateway drops calls")
    assert "cortex-recall" in agents.claude(machine, repo.path, "Record that", [register]).sent

    hits = json.loads(machine.cortex("search", "dropped calls", "--json", cwd=repo.path).stdout)["hits"]
    assert hits[0]["key"] == repo.head
