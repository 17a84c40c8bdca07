import json
import subprocess

import pytest

from cortex_memory.home.settings import load_settings
from cortex_memory.home.tokens import saved_token
from cortex_memory.integrations.claude import CLIENT as CLAUDE
from cortex_memory.integrations.wiring import repository
from cortex_memory.integrations.wiring.launch import Launch, launch_for
from tests.daemons import TOKEN
from tests.repos import Repo

OTHER = '{"mcpServers": {"db": {"command": "db-mcp"}}}'


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_wires_and_imports_then_uninstall_reverses_it(cli, cortex, repo):
    sha = repo.commit("Charge cards", {".mcp.json": OTHER, ".cortex.yml": "docs: notes/*\n", "src/a.py": ""})
    before = files(repo.path)

    said = cli("init", "src", "--client", "all").stdout
    wired = files(repo.path)
    announced = {
        repo.path / line.split()[1] for line in said.splitlines() if line[2:9] in ("created", "updated")
    }
    assert {path for path in wired if wired[path] != before.get(path)} == announced
    assert not any(TOKEN.encode() in content for content in wired.values())
    assert "particular to this machine" in said
    assert cortex.memory(sha).what == "Charge cards"
    assert "settings.local.json" not in repo.git("status", "--porcelain", "-uall")
    wired = files(repo.path)

    assert "No file was changed" in cli("init", "--client", "all").stdout
    assert files(repo.path) == wired

    assert f"--project {cortex.project}" in cli("uninstall").stdout
    index = repo.path / ".git/index"  # which our own `git status` may have refreshed
    assert files(repo.path) | {index: b""} == before | {index: b""}
    assert cortex.status().memories == 1


def test_the_written_command_reaches_the_project_from_an_empty_environment(cli, cortex, repo):
    repo.commit("Charge cards")
    cli("init")
    entry = json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]["cortex"]

    env = entry["env"] | {"PATH": "/usr/local/bin:/usr/bin:/bin"}
    done = subprocess.run([entry["command"], "import", "git"], cwd=repo.path, env=env, capture_output=True)

    assert f"into {cortex.project}; 1 was there already" in done.stdout.decode(), done.stderr
    assert json.loads((repo.path / ".git/cortex/hook.json").read_text()) == {
        "project": cortex.project,
        "server": cortex.settings.server,
        "home": str(cortex.settings.home),
    }


def test_a_dry_run_prints_the_diff_and_touches_nothing(cli, repo, tmp_path):
    before = files(tmp_path)
    env = {"CORTEX_HOME": str(tmp_path / "home")}
    said = cli("init", "--dry-run", "--project", "shop", "--redis", "redis://localhost:1", env=env).stdout
    assert "+++ b/.mcp.json" in said
    assert "+project: shop" in said
    assert files(tmp_path) == before


def test_a_broken_config_is_kept_and_the_entry_is_printed(cli, repo):
    broken = repo.write(".mcp.json", '{"mcpServers": {')
    done = cli("init", check=False)
    assert done.returncode == 1
    assert ".mcp.json was left alone: it does not parse (line 1" in done.stderr
    assert json.loads(done.stderr[done.stderr.index("{\n") :])["mcpServers"]["cortex"]["args"] == ["mcp"]
    assert broken.read_text() == '{"mcpServers": {'
    assert (repo.path / ".cortex.yml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--token", "wrong"], "bearer token"),
        (["--project", "my shop"], "not a project name"),
        (["--client", "emacs"], "Choose from claude"),
        (["missing"], "is not a folder"),
        ([".."], "not in a git repository"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(cli, cortex, repo, arguments, message):
    before = files(repo.path)
    assert message in cli("init", *arguments, check=False).stderr
    assert files(repo.path) == before
    assert saved_token(cortex.settings.home, cortex.settings.server) is None


def test_a_client_is_absent_wired_or_outdated(repo):
    site, launch = repository.site_of(repo.path), Launch("cortex")
    assert repository.state(site, launch, CLAUDE)[0] == "absent"
    repository.install(site, "shop", load_settings(), launch, [CLAUDE]).apply()
    assert repository.state(site, launch, CLAUDE)[0] == "wired"
    assert repository.state(site, Launch("/moved/cortex"), CLAUDE)[0] == "outdated"
    with (site.root / ".claude/skills/cortex-log/SKILL.md").open("a") as skill:
        skill.write("Advice that an earlier release gave.\n")
    assert repository.state(site, launch, CLAUDE)[0] == "older"
    (site.root / ".claude/settings.local.json").unlink()
    assert repository.state(site, launch, CLAUDE)[0] == "outdated"


def test_the_command_is_plain_only_where_a_login_shell_finds_it(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "/bin/sh")
    program = launch_for(load_settings()).program
    assert program.endswith("/cortex")

    (tmp_path / "cortex").symlink_to(program)
    (tmp_path / ".profile").write_text('echo Welcome; PATH="$HOME:$PATH"\n')
    assert launch_for(load_settings()).program == "cortex"


def test_uninstall_leaves_what_came_with_the_repository(cli, repo, tmp_path):
    cli("init", "--client", "claude,gemini")
    repo.write(".mcp.json", '{"mcpServers": {"cortex": {"command": "cortex", "args": ["mcp"]}}}')
    repo.commit("Use Cortex")
    repo.git("clone", repo.path, tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    cli("init", "--client", "all", cwd=clone.path)
    assert " M .mcp.json" in clone.git("status", "--porcelain", "-b")

    assert "came with the repository: .cortex.yml" in cli("uninstall", cwd=clone.path).stdout
    assert clone.git("status", "--porcelain", "--ignored") == ""

    cli("uninstall", "--committed", cwd=clone.path)
    cli("uninstall")  # where `init` made them
    assert [path.name for tree in (clone, repo) for path in tree.path.iterdir()] == [".git", ".git"]


def test_a_new_worktree_gets_the_wiring_and_stays_clean(cli, repo, tmp_path):
    repo.commit("Start", {".vscode/mcp.json": "{}"})
    cli("init", "--client", "all")
    side = tmp_path / "side"
    added = subprocess.run(["git", "worktree", "add", side], cwd=repo.path, capture_output=True, text=True)
    for name in (".codex/hooks.json", ".gemini/settings.json", ".github/hooks/cortex.json", ".mcp.json"):
        assert (side / name).read_text() == (repo.path / name).read_text()
    assert "entries in .vscode/mcp.json are not committed" in added.stderr
    assert Repo(side).git("status", "--porcelain") == ""
    cli("uninstall")
    assert Repo(side).git("status", "--porcelain", "--ignored") == ""


def test_a_git_that_is_too_old_is_named(cli, tmp_path):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.30.2\n")
    (tmp_path / "git").chmod(0o755)
    init, doctor = (cli(command, check=False, env={"PATH": str(tmp_path)}) for command in ("init", "doctor"))
    assert "git 2.30.2 is too old for Cortex. Install git 2.31 or later." in init.stderr
    assert "FAIL git" in doctor.stdout
