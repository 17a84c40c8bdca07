import json
import os
import socket
import threading

import pytest

from cortex_memory.client.git import runner
from cortex_memory.client.history.register import register_change
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.render import upkeep
from tests.repos import Repo


def test_git_supplies_the_facts(workspace, repo, cortex):
    sha = repo.commit("Subject\n\nBody.", {"a.py": "retry = 2\n"})
    repo.write("a.py", "retry = 3\n")
    done = register_change(workspace, what="Retry", risks=["Slower"])
    stored = cortex.memory(sha)
    assert (stored.what, stored.why, stored.risks, stored.origin) == ("Retry", "", ["Slower"], "agent")
    assert (stored.branch, stored.files, stored.author) == ("main", ["a.py"], "Test")
    assert "+retry = 2" in stored.diff
    assert all(part in upkeep.registered(done) for part in (sha[:10], "main", cortex.project, "Uncommitted"))


def test_the_command_alone_takes_the_message_but_keeps_an_agent_s_words(cli, repo):
    repo.commit("Subject\n\nBody.", {"a.py": "1\n"})
    assert json.loads(cli("register", "--json").stdout)["why"] == "Body."
    cli("register", "--what", "Retry", "--why", "Calls drop", "--risk", "Slower")
    assert json.loads(cli("register", "--json").stdout)["why"] == "Calls drop"
    again = json.loads(cli("register", "--risk", "Slowest", "--json").stdout)
    assert (again["what"], again["why"], again["risks"]) == ("Retry", "Calls drop", ["Slowest"])


def test_reasons_without_a_what_take_the_subject(workspace, repo):
    with pytest.raises(Invalid, match=r"no commit yet.*say what changed"):
        register_change(workspace, why="Calls drop")
    repo.commit("Subject")
    assert register_change(workspace, why="Calls drop").memory.what == "Subject"


def test_a_daemon_that_never_answers_costs_no_write(repo, monkeypatch):
    repo.commit("One")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("CORTEX_SERVER", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with Workspace.open(repo.path, project="shop", start=False) as workspace:
            workspace.client.wait_at_most(0.1)
            assert "spooled" in upkeep.registered(register_change(workspace, what="Kept"))


def test_a_named_commit_gets_its_own_branch_and_an_unknown_one_is_refused(workspace, repo):
    repo.commit("Root")
    repo.git("switch", "-c", "side")
    sha = repo.commit("Side")
    repo.git("switch", "main")
    assert register_change(workspace, what="Side", sha=sha[:8]).memory.branch == "side"
    with pytest.raises(NotFound, match="No commit '--all'"):
        register_change(workspace, what="None", sha="--all")


def test_it_is_saved_whatever_the_state_of_head(workspace, repo, cortex, tmp_path):
    assert "no commit yet" in register_change(workspace, what="Unborn").memory.git_note
    outside = register_change(Workspace(tmp_path, None, cortex), what="Outside").memory
    assert outside.sha is None and "one of: repo" in outside.git_note
    repo.commit("One", {"a": "1\n"})
    repo.commit("Two", {"a": "2\n"})
    repo.git("clone", "--depth=1", repo.path.as_uri(), tmp_path / "edge")
    edge = register_change(Workspace(tmp_path / "edge", tmp_path / "edge", cortex), what="Edge").memory
    assert (edge.files, edge.diff) == ([], "") and "shallow" in edge.git_note
    repo.git("switch", "--detach", "HEAD^")
    other = repo.commit("Three", {"a": "3\n"})
    detached = register_change(workspace, what="Detached")
    assert detached.memory.branch is None and "detached" in upkeep.registered(detached)
    repo.git("rebase", other, "main", check=False)
    assert register_change(workspace, what="Mid-rebase").memory.branch == "main"


def test_it_is_saved_when_git_hangs(workspace, tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\nsleep 600\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(runner, "TIMEOUT", 0.2)
    assert "did not answer" in register_change(workspace, what="Kept").memory.git_note


def test_registering_takes_no_lock(workspace, repo):
    repo.commit("One", {"a": "1\n"})
    os.utime(repo.path / "a", (1, 1))
    index = (repo.path / ".git/index").read_bytes()
    register_change(workspace, what="One")
    assert (repo.path / ".git/index").read_bytes() == index
    registering = threading.Thread(
        target=lambda: [register_change(workspace, what="Again") for _ in range(3)]
    )
    registering.start()
    for number in range(15):
        repo.commit("More", {"a": f"{number}\n"})
    registering.join()


def test_secrets_reach_neither_the_store_nor_the_spool(workspace, repo, cortex):
    repo.git("remote", "add", "origin", "https://me:hunter1@example.com/team/api.git")
    repo.commit("One", {"deploy.sh": "DB_PASSWORD=hunter2\n"})
    sha = repo.commit("Two", {"deploy.sh": "DB_PASSWORD=hunter3\n"})
    with Workspace.open(repo.path, project="away", start=False) as away:
        assert "spooled" in upkeep.registered(register_change(away, what="Rotate"))
        [spooled] = away.client.settings.home.glob("spool/*/away/*.json")
    register_change(workspace, what="Rotate")
    for text in (spooled.read_text(), cortex.memory(sha).model_dump_json()):
        assert "DB_PASSWORD" in text and sha in text and "hunter" not in text


def test_the_project_follows_the_repository(repo, tmp_path):
    def project(folder):
        with Workspace.open(folder) as workspace:
            return workspace.project

    repo.commit("One", {".cortex.yml": "project: api\n", "packages/web/a.js": ""})
    repo.git("remote", "add", "origin", "git@example.com:team/renamed.git")
    moved = Repo(repo.path.rename(tmp_path / "moved"))
    moved.git("worktree", "add", tmp_path / "linked")
    assert {project(moved.path / "packages/web"), project(tmp_path / "linked")} == {"api"}
    with pytest.raises(Invalid, match="one of: linked, moved"):
        project(tmp_path)
    with pytest.raises(Invalid, match="cortex init"):
        project(Repo(moved.path / "vendor/library").path)


def test_paths_are_named_from_the_top(repo, cortex):
    repo.commit("One", {"web/a.js": "", "b.js": ""})
    relative = Workspace(repo.path / "web", repo.path, cortex).relative
    given = ["a.js", "./a.js", "web/a.js", str(repo.path / "web/a.js"), "../b.js", "new.js"]
    assert list(map(relative, given)) == [*["web/a.js"] * 4, "b.js", "web/new.js"]
