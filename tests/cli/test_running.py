import json
import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from cortex_memory.cli.commands import service
from cortex_memory.home.spool import Spool
from tests.daemons import Daemon
from tests.servers import free_port


def findings(cli, **env):
    done = cli("doctor", "--json", check=False, env=env)
    checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    assert all(check["ok"] or check["fix"] for check in checks.values())
    assert (done.returncode == 0) == all(check["ok"] for check in checks.values())
    return checks


def test_status_counts_memories_and_fails_without_a_daemon(cli, cortex):
    cortex.write("knowledge", title="One")
    assert json.loads(cli("status", "--json").stdout)["memories"] == 1
    down = cli("status", check=False, env={"CORTEX_SERVER": f"http://127.0.0.1:{free_port()}"})
    assert (down.returncode, "cortex start" in down.stdout) == (1, True)


def test_doctor_follows_the_wiring(cli, repo):
    cli("init", "--client", "cursor")
    checks = findings(cli)
    assert all(checks[name]["ok"] for name in ("daemon", "database", "model", "spool", "project", "Cursor"))
    (repo.path / ".cursor/mcp.json").write_text("{}")
    assert findings(cli)["Cursor"]["fix"] == "Run `cortex init --client cursor`."


def test_doctor_says_why_hooks_do_not_run(cli, repo, tmp_path):
    cli("init", "--client", "gemini")

    def gemini(cwd=repo.path):
        return cli("doctor", check=False, cwd=cwd, env={"HOME": str(tmp_path)}).stdout.partition(
            "Gemini CLI"
        )[2]

    assert "this folder is untrusted" in gemini()
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/trustedFolders.json").write_text(json.dumps({str(tmp_path): "TRUST_FOLDER"}))
    assert "never fired" in gemini()
    cli("hook", "gemini", input='{"hook_event_name": "SessionStart"}')
    assert "its hooks have fired" in gemini()
    assert "in a subfolder" in gemini(repo.path / ".gemini")


def test_doctor_misses_git_hook_lines(cli, repo):
    cli("init", "--client", "none")
    assert findings(cli)["git hooks"]["found"] == "wired"
    hook = repo.write(".git/hooks/post-commit", "#!/bin/sh\nlefthook run post-commit\n")
    assert not findings(cli)["git hooks"]["ok"]
    hook.write_bytes(b"#!/bin/sh\r\nmake\r\n")
    assert "post-commit was left alone: it has CR line ends" in cli("init", "--client", "none").stdout
    assert "LF line ends" in findings(cli)["git hooks"]["fix"]


def test_doctor_names_what_is_down(cli, cortex, dsn, tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    Spool(cortex.settings.home, cortex.settings.server, "shop").put("/memories", {})
    assert "cortex start" in findings(cli, CORTEX_SERVER=f"http://{nowhere}")["daemon"]["fix"]
    assert "CORTEX_TOKEN" in findings(cli, CORTEX_TOKEN="wrong")["access"]["fix"]
    with Daemon(dsn, tmp_path, redis=f"redis://{nowhere}", ollama=f"http://{nowhere}") as daemon:
        daemon.sql("INSERT INTO projects (name) VALUES ('shop')")
        daemon.sql(
            "INSERT INTO jobs (project_id, kind, run_at, error) VALUES (1, 'x', '2020-01-01', 'Broke')"
        )
        checks = findings(cli, CORTEX_SERVER=daemon.url)
    assert not any(checks[name]["ok"] for name in ("redis", "model", "backlog", "jobs", "spool"))


@pytest.fixture
def desktop(tmp_path):
    """An environment whose service manager only notes what it is asked."""
    for name in ("systemctl", "launchctl"):
        (tmp_path / name).write_text('#!/bin/sh\necho "$@" >> "$HOME/asked"\n')
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    return {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "", "PATH": path, "CORTEX_TOKEN": ""}


def test_a_service_is_installed_and_removed(cli, desktop, tmp_path):
    assert "config.toml" in cli("service", "install", check=False, env=desktop | {"CORTEX_TOKEN": "x"}).stderr
    cli("service", "install", env=desktop)
    (file,) = tmp_path.rglob("cortex-memory.*")
    assert sys.executable in file.read_text()
    assert os.environ["CORTEX_SERVER"] in file.read_text()
    assert "enable" in (tmp_path / "asked").read_text()
    cli("service", "uninstall", env=desktop)
    assert not file.exists()


def test_service_files_keep_awkward_values(tmp_path):
    variables = {"CORTEX_HOME": '/my café/100% "x" <&>\\'}
    assert plistlib.loads(service.launchd_job(variables).encode())["EnvironmentVariables"] == variables
    (unit := tmp_path / "cortex.service").write_text(service.systemd_unit(variables))
    assert 'Environment="CORTEX_HOME=/my café/100%% \\"x\\" <&>\\\\"\n' in unit.read_text()
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed, so the unit file was not verified")
    assert unit.name not in subprocess.getoutput(f"systemd-analyze verify {unit}")


def test_shells_can_complete_commands(cli):
    asking = {"_CORTEX_COMPLETE": "complete_bash", "COMP_WORDS": "cortex doc", "COMP_CWORD": "1"}
    assert cli(env=asking).stdout.split() == ["doctor"]
