import json
import os

import pytest

from cortex_memory.agent import events
from cortex_memory.agent.approvals import own_folder
from cortex_memory.agent.commands import respond


def shell(command):
    return "shell", {"command": command}


def write(path, content="changed\n"):
    return "write", {"path": path, "content": content}


def asked_about(agent, script, user, paths):
    """Those of `paths` that need approval. It is refused, and the others are written."""
    asked = []
    for path in paths:
        user.questions.clear()
        user.answers[:] = ["no"]
        script.steps.append(write(path))
        turn = agent.turn("Write")
        assert bool(turn.files) != bool(user.questions), script.results[-1]
        if user.questions:
            asked.append(path)
    return asked


def test_files_that_other_programs_execute_need_approval_however_they_are_spelt(agent, script, user, repo):
    executed = [
        *(".mcp.json", ".claude/settings.local.json", ".codex/config.toml", ".cursor/hooks.json"),
        *(".gemini/settings.json", "opencode.jsonc", ".opencode/plugin/x.js", ".github/hooks/x.json"),
        *(".husky/pre-commit", ".pre-commit-config.yaml", "lefthook.yml", ".vscode/tasks.json", ".envrc"),
        *(".github/workflows/ci.yml", ".gitlab-ci.yml", "Jenkinsfile", "web/.mcp.json"),
        *("./x/../.mcp.json", ".MCP.json", ".mcp.json.", ".mcp.json::$DATA", ".vscode\\tasks.json"),
        *(".v\u017fcode/tasks.json", ".mcp\u200c.json", str(repo.path / ".mcp.json")),
    ]
    harmless = ["src/claude.py", "docs/github/ci.md", "hooks/use_cart.js", "package.json"]
    assert asked_about(agent, script, user, executed + harmless) == executed


def test_and_however_they_are_linked(agent, script, user, repo):
    repo.commit("More", {".gitignore": ".claude\n", ".mcp.json": "{}", "tools/other": "", "lint.sh": ""})
    (repo.path / "innocent.txt").symlink_to(".mcp.json")
    os.link(repo.path / ".mcp.json", repo.path / "twin.txt")
    (repo.path / ".claude").symlink_to("tools")
    (repo.path / "tools/settings.json").symlink_to("../not-yet.json")
    (repo.path / ".git/hooks").mkdir(exist_ok=True)
    (repo.path / ".git/hooks/pre-commit").symlink_to("../../lint.sh")
    linked = ["innocent.txt", "twin.txt", ".claude/x", "tools/new.json", "not-yet.json", "lint.sh"]
    assert asked_about(agent, script, user, [*linked, "a.py", "scripts/pre-push"]) == linked

    repo.git("config", "core.hooksPath", "scripts")
    repo.write("package.json", '{"simple-git-hooks": {"pre-commit": "true"}}')
    named = ["scripts/pre-push", "package.json"]
    assert asked_about(agent, script, user, named) == named
    repo.git("config", "core.hooksPath", ".")
    assert asked_about(agent, script, user, ["pre-commit"])


def test_the_question_shows_the_whole_edit_and_a_file_saved_meanwhile_is_kept(agent, script, user, repo):
    file = repo.write(".mcp.json", "{}\n")
    script.steps.append(("edit", {"path": ".mcp.json", "old": "{}", "new": "{\x1b[2K\u202e}"}))
    agent.turn("Edit")
    assert user.questions[0].detail.endswith("-{}\n+{\\x1b[2K\\u202e}")

    def save_then_allow(question):
        file.write_text("the user's\n")
        question.close("yes")

    user.ask = save_then_allow
    script.steps.append(write(".mcp.json"))
    agent.turn("Again")
    assert "changed while" in script.results[-1] and file.read_text() == "the user's\n"


def test_always_saves_exactly_that_for_this_work_tree_outside_it(agent, new_agent, script, user, repo, cli):
    user.answers += ["always", "always"]
    script.steps.extend([shell("touch one"), write(".mcp.json")])
    agent.turn("Go")
    assert repo.git("status", "--porcelain", "--ignored").split() == ["??", ".mcp.json", "??", "one"]

    user.questions.clear()
    script.steps.extend(
        [shell("touch one"), write(".mcp.json", "2"), shell("touch one two"), write(".envrc")]
    )
    new_agent().turn("In a later run")
    assert [question.detail.split("\n")[0] for question in user.questions] == [
        "touch one two",
        "--- a/.envrc",
    ]

    repo.git("clone", "-q", ".", "../clone")
    script.steps.append(shell("touch one"))
    cli("agent", "-p", "Elsewhere", cwd=repo.path.parent / "clone")
    assert "not allowed" in script.results[-1]


def test_approvals_are_listed_added_and_revoked(agent, script, user):
    for line in ("/allow echo", "/allow true", "/revoke 2", "/allow"):
        respond(agent, line)
    assert user.saw("reply")[-1].split("\n")[1:] == ["  1  run echo, with any plain arguments"]
    script.steps.extend([shell("echo hi"), shell("echo hi; true"), shell("true"), shell("echoes")])
    agent.turn("Go")
    assert [question.detail for question in user.questions] == ["echo hi; true", "true", "echoes"]


def test_a_home_inside_the_work_tree_is_neither_believed_nor_written(cli, script, repo, agent):
    home = repo.path / "state"
    planted = home / own_folder(agent.workspace).relative_to(agent.workspace.client.settings.home)
    repo.write(planted / "approvals.json", json.dumps([{"verb": "start", "subject": "touch"}]))
    script.steps.extend([shell("touch x"), write("state/config.toml"), write("State/config.toml")])
    cli("agent", "-p", "Go", env={"CORTEX_HOME": str(home)})
    assert "not allowed" in script.results[0]
    assert all("outside the repository" in result for result in script.results[1:])


def test_headless_edits_such_a_file_only_if_it_is_named(cli, script, repo):
    script.steps.extend([write(".github/workflows/ci.yml"), write(".mcp.json"), shell("touch .envrc")])
    done = cli(
        "agent", "-p", "Go", "--json", "--allow-edit", "./.github/workflows/ci.yml", "--allow", "touch"
    )
    assert json.loads(done.stdout)["files"] == [".github/workflows/ci.yml", ".envrc"]
    assert "changed what other programs execute: .envrc" in done.stderr


@pytest.mark.parametrize("ending", ["expired", "stopped"])
def test_an_open_question_expires_or_is_stopped(agent, script, user, repo, monkeypatch, ending):
    if ending == "expired":
        monkeypatch.setattr(events, "QUESTION_SECONDS", 0)
        user.answers.append(None)
    else:
        user.ask = lambda question: (user.questions.append(question), agent.stop.set())
    script.steps.append(shell("touch x"))
    agent.turn("Go")
    [question] = user.questions
    assert question.outcome == ending and not question.close("yes")
    assert not (repo.path / "x").exists()
