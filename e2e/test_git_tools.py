"""Cortex beside the real git-lfs and lefthook, and on the oldest and the newest git."""

import json
import os

import pytest

from cortex_memory.daemon.postgres import programs
from tests.client.guard.test_undoing import BROKEN, GUARDED
from tests.servers import CACHE

pytestmark = pytest.mark.full


def having(machine, *packages):
    """An environment with these programs first on PATH."""
    folder = programs.install(CACHE, packages) / "bin"
    return {"PATH": f"{folder}{os.pathsep}{machine.environment()['PATH']}"}


def git_hooks(machine, repo):
    checks = json.loads(machine.cortex("doctor", "--json", cwd=repo.path, check=False).stdout)["checks"]
    return next(check for check in checks if check["name"] == "git hooks")


def test_git_lfs_keeps_its_hooks_or_the_clash_is_foretold(machine):
    env = having(machine, "git-lfs")
    before, after = machine.repo("before"), machine.repo("after")
    machine.run("git", "lfs", "install", "--local", cwd=before.path, env=env)
    assert "belongs to git-lfs" in machine.cortex("init", before.path, env=env).stdout
    machine.run("git", "lfs", "install", "--local", cwd=before.path, env=env)
    machine.run("git", "worktree", "add", machine.top / "side", cwd=before.path, env=env)
    assert (machine.top / "side/.claude/settings.local.json").exists()

    assert "run `git lfs update --force`" in machine.cortex("init", after.path, env=env).stdout
    machine.run("git", "lfs", "update", "--force", cwd=after.path, env=env)
    assert "missing from post-commit, which belongs to git-lfs" in git_hooks(machine, after)["found"]


def test_lefthook_and_cortex_both_run_and_doctor_sees_a_rewrite(machine):
    env, repo = having(machine, "lefthook"), machine.repo()
    repo.commit("Use lefthook", {"lefthook.yml": "post-commit:\n  jobs:\n    - run: touch .git/ran\n"})
    machine.run("lefthook", "install", cwd=repo.path, env=env)
    machine.cortex("init", repo.path, "--client", "none")
    machine.run("git", "commit", "--allow-empty", "-m", "Both", cwd=repo.path, env=env)
    assert (repo.path / ".git/ran").exists()
    assert git_hooks(machine, repo)["found"] == "wired"

    machine.run("lefthook", "install", "-f", cwd=repo.path, env=env)
    assert git_hooks(machine, repo)["found"] == "Cortex's lines are missing from post-commit"
    machine.cortex("init", repo.path, "--client", "none")
    assert git_hooks(machine, repo)["ok"]


@pytest.mark.parametrize(("git", "options"), [("git=2.31", []), ("git>=2.45", ["--ref-format=reftable"])])
def test_the_main_job_on_other_gits(machine, git, options):
    env, shop = having(machine, git), machine.top / "shop"

    def run(program, *arguments, **more):
        if program == "cortex":
            return machine.cortex(*arguments, cwd=shop, env=env, **more).stdout
        return machine.run(program, *arguments, cwd=shop, env=env).stdout

    shop.mkdir()
    run("git", "init", "-b", "trunk", *options)
    for text, message in ((BROKEN, "Start"), (GUARDED, "Fix the reconnect\n\nIdle sockets are closed.")):
        (shop / "net.py").write_text(text)
        run("git", "add", "net.py")
        run("git", "commit", "-m", message)
    run("cortex", "init", "--client", "claude")
    run("cortex", "register", "--risk", "It may loop")
    run("git", "commit", "--amend", "-m", "Fix reconnecting")
    run("cortex", "sync")
    assert "It may loop" in run("cortex", "why", "net.py:1-5")
    (shop / "net.py").write_text(BROKEN)
    assert "undoes-fix" in run("cortex", "check", "--json")
    run("cortex", "hook", input='{"hook_event_name": "SessionStart", "session_id": "s1"}')
    assert "claude-code, trunk" in run("cortex", "show", "@session/s1")
    run("git", "worktree", "add", machine.top / "side")
    assert (machine.top / "side/.mcp.json").exists()
