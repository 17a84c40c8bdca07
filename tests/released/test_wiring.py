"""A repository that the release wired keeps working after an upgrade, with no new `init`."""

import json
import subprocess

import pytest

from tests.daemons import TOKEN, Daemon
from tests.released import release
from tests.released.program import RULE, WHY
from tests.repos import Repo
from tests.servers import free_port, wait_until
from tests.shims import Shim


@pytest.fixture
def shop(dsn, tmp_path):
    """The wired repository, and a client for its project."""
    with Daemon(dsn, tmp_path / "home") as daemon, daemon.client("shop") as cortex:
        release.unpack(tmp_path, daemon.url)
        cortex.import_lines((tmp_path / "export.jsonl").read_bytes())
        (tmp_path / "home").mkdir(exist_ok=True)
        # Nothing listens at this server, so only the wiring leads to the daemon.
        config = f'token = "{TOKEN}"\nserver = "http://127.0.0.1:{free_port()}"\n'
        (tmp_path / "home/config.toml").write_text(config)
        yield Repo(tmp_path / "shop"), cortex


def test_its_server_entry_hooks_and_git_hooks_work(shop):
    repo, cortex = shop
    entry = json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]["cortex"]
    with Shim(repo.path, command=[entry["command"], *entry["args"]], env=entry["env"]) as shim:
        assert RULE in shim.call("get_project_context", paths=["pay.py"])

    hooks = json.loads((repo.path / ".claude/settings.local.json").read_text())["hooks"]
    event = {"hook_event_name": "SessionStart", "session_id": "later", "cwd": str(repo.path)}
    said = subprocess.run(
        hooks["SessionStart"][0]["hooks"][0]["command"],
        shell=True,
        input=json.dumps(event),
        env=release.environment(repo.path.parent, {"CORTEX_HOME": entry["env"]["CORTEX_HOME"]}),
        capture_output=True,
        text=True,
    )
    assert "Queue jobs in Postgres" in said.stdout, said.stderr  # it is pinned

    memory = cortex.memory(repo.head)
    repo.git("commit", "--amend", "-m", "Retry charges, reworded")
    wait_until(lambda: cortex.memory(memory.id).sha == repo.head, seconds=60)
    assert cortex.memory(repo.head).why == WHY


def test_doctor_does_not_call_it_broken(shop):
    repo, _ = shop
    settings = json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]["cortex"]["env"]
    done = subprocess.run(
        [release.CORTEX, "doctor", "--json"],
        cwd=repo.path,
        env=release.environment(repo.path.parent, settings),
        capture_output=True,
        text=True,
    )
    checks = json.loads(done.stdout)["checks"]
    # The daemon's own checks, such as free disk, come before `project` and are not about the wiring.
    wiring = checks[[check["name"] for check in checks].index("project") :]
    assert {"Claude Code", "Codex", "Gemini CLI"} <= {check["name"] for check in wiring}
    assert [check for check in wiring if not check["ok"]] == []
    [codex] = [check["found"] for check in wiring if check["name"] == "Codex"]
    assert "the wiring is older" in codex and ".codex/hooks.json" in codex
