import json
import os
import socket
import subprocess
import sys

import pytest

from cortex_memory import integrations
from cortex_memory.home.tokens import save_token
from tests.daemons import TOKEN
from tests.servers import free_port
from tests.transcripts import ClaudeLog, real_log


@pytest.fixture
def log(tmp_path, repo):
    log = ClaudeLog(tmp_path / "log.jsonl", repo.path, "s1")
    log.add("user", "Retry charges with password=hunter2hunter2")
    log.call("Edit", file_path=str(repo.path / "pay.py"))
    return log


def test_init_s_file_is_enough_from_a_linked_work_tree_with_an_odd_name(fire, repo, cortex, daemon, tmp_path):
    repo.commit("Start", {"src/плата.py": ""})
    tree, home = tmp_path / "my café", tmp_path / "home"
    repo.git("worktree", "add", "-b", "side", tree)
    repo.write(
        ".git/cortex/hook.json",
        json.dumps({"project": cortex.project, "server": daemon.url, "home": str(home)}),
    )
    save_token(home, daemon.url, TOKEN)
    cortex.write("decision", title="Деньги в копейках", paths=["src/плата.py"])
    env = {f"CORTEX_{name}": "" for name in ("HOME", "SERVER", "TOKEN", "PROJECT")} | {
        "PYTHONIOENCODING": "cp1252"
    }
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(tree / "src/плата.py")}}
    assert "Деньги в копейках" in fire("PostToolUse", env=env, cwd=tree / "src", **edit)
    assert [(c["path"], c["branch"]) for c in cortex.get("/claims", dict)["claims"]] == [
        ("src/плата.py", "side")
    ]
    assert fire("SessionStart", env=env, cwd=tmp_path) == ""


def test_a_commit_without_a_reason_gets_one_reminder(fire, repo, cortex):
    commit = {"tool_name": "Bash", "tool_input": {"command": "git add . && git -c a=b commit -qm Retry"}}
    sha = repo.commit("Retry")
    assert fire("PostToolUse", tool_name="Bash", tool_input={"command": "git log --grep commit"}) == ""
    assert f"Commit {sha[:10]} has no recorded reason" in fire("PostToolUse", **commit)
    assert fire("PostToolUse", **commit) == ""
    change = cortex.register_change(repository="shop", sha=repo.commit("More"), what="More", why="Because")
    assert fire("PostToolUse", **commit) == ""
    assert cortex.memory(change.id).session == "s1"


def test_a_checkpoint_comes_back_after_compaction_and_on_its_branch(fire, repo, tmp_path):
    path = real_log("claude-code", tmp_path, repo.path)
    todos = [
        {"content": "Retry refunds", "status": "pending"},
        {"content": "Finished", "status": "completed"},
    ]
    ClaudeLog(path, repo.path).call("TodoWrite", todos=todos)
    assert fire("PreCompact", transcript_path=str(path)) == ""
    text = fire("SessionStart", source="compact")
    for part in ("Make charge retry", "Files: src/pay.py", "Open work: Retry refunds\n", "Refunds are next."):
        assert part in text
    assert "Where work on this branch stopped" in fire("SessionStart", session="s2")
    repo.git("checkout", "-b", "other")
    assert fire("SessionStart", session="s3") == ""


def test_messages_are_stored_only_after_opting_in_and_never_from_a_pause(fire, cli, cortex, log, tmp_path):
    stop = {"transcript_path": str(log.path)}
    fire("Stop", **stop)
    assert cortex.get("/sessions", dict)["sessions"] == []
    cli("import", "transcripts", env={"HOME": str(tmp_path)})
    fire("Stop", **stop)
    log.turn("And refunds?", "Later.")
    fire("Stop", **stop)
    cli("pause")
    log.turn("Something private", "Noted.")
    assert fire("SessionStart") == fire("Stop", **stop) == ""
    cli("resume")
    fire("SessionEnd", **stop)
    cli("import", "transcripts", log.path)
    assert [message.text for message in cortex.messages("s1")][3:] == [
        "And refunds?",
        "Later.",
    ]


def test_with_the_daemon_down_it_warns_once_and_spools_the_checkpoint_redacted(fire, cortex, log):
    down = {"CORTEX_SERVER": f"http://127.0.0.1:{free_port()}"}
    assert "cortex status" in fire("SessionStart", env=down)
    assert fire("UserPromptSubmit", env=down, prompt="Retry charges") == ""
    assert fire("PreCompact", env=down, transcript_path=str(log.path)) == ""
    [spooled] = (cortex.settings.home / "spool").rglob("*.json")
    assert "hunter2" not in spooled.read_text()
    for entry in [json.loads(spooled.read_text())] * 2:
        cortex.post(entry["route"], entry["body"], dict)
    assert cortex.status().memories == 1
    assert "Checkpoint: Retry charges" in fire(
        "UserPromptSubmit", prompt="hello"
    )  # the briefing that it missed


def test_a_daemon_that_hangs_is_left_at_the_deadline(cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"CORTEX_SERVER": f"http://127.0.0.1:{silent.getsockname()[1]}", "CORTEX_HOOK_SECONDS": "0.3"}
        done = cli("hook", input='{"hook_event_name": "SessionStart"}', env=env)
    assert "no answer in time" in done.stderr


@pytest.mark.parametrize("stdin", ["", "{", "[]", "{}", '{"hook_event_name": "PostToolUse", "tool_name": 1}'])
def test_bad_input_and_unknown_flags_exit_zero_in_silence(cli, stdin):
    assert cli("hook", "--no-such-flag", input=stdin).stdout == ""


def test_cortex_s_own_tools_and_the_pause_variable_cause_no_request(fire):
    down = {"CORTEX_SERVER": f"http://127.0.0.1:{free_port()}"}  # a request would bring a warning
    assert fire("PostToolUse", env=down, tool_name="mcp__cortex__recall", tool_input={"file_path": "a"}) == ""
    assert fire("SessionStart", env=down | {"CORTEX_PAUSE": "1"}) == ""


def test_hooks_load_only_the_standard_library():
    modules = (
        "cli.main",
        "integrations.hook.run",
        "home.spool",
        "integrations.transcripts.checkpoint",
        *(f"integrations.{name}" for name in integrations.NAMES),
        "integrations.transcripts.log",
        "integrations.hook.shell",
        "client.guard.watch",
        "client.git.branches",
        "client.guard.background",
        "client.guard.changes",
        "client.guard.commits",
        "client.guard.judge",
        "client.guard.seeing",
    )
    imports = ", ".join(f"cortex_memory.{module}" for module in modules)
    code = f"import sys; before = set(sys.modules); import {imports}; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=os.environ, text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"cortex_memory"}
