"""Each client's hooks, on events in its own shape. Cursor's and VS Code's follow their documentation."""

import json

import pytest

from cortex_memory.client import operations
from cortex_memory.client.workspace import Workspace
from tests.client.guard.test_undoing import BROKEN, GUARD, GUARDED
from tests.integrations.hook.conftest import PATIENT
from tests.transcripts import real_log, write_lines

RULE = "Money is stored as integer cents"
WHY = "The gateway closes idle sockets."
CURSOR = {"conversation_id": "c1", "cursor_version": "3.12", "cwd": "", "user_email": "ann@example.com"}
VSCODE = {"session_id": "v1", "timestamp": "2026-03-01T10:00:00Z"}


@pytest.fixture
def send(cli, repo, cortex):
    """The repository has a fix in net.py, and a rule."""
    repo.commit("Start", {"net.py": BROKEN})
    repo.commit(f"Reconnect first\n\n{WHY}", {"net.py": GUARDED})
    operations.sync(Workspace(repo.path, repo.path, cortex))
    cortex.write("decision", title=RULE)

    def send(client, name, env=None, **fields):
        event = json.dumps({"hook_event_name": name, **fields})
        done = cli("hook", client, input=event, env=PATIENT | (env or {}))
        assert not done.stderr
        return json.loads(done.stdout or "{}")

    return send


def checkpoint(cortex, session):
    memory = cortex.memory(f"checkpoint:{session}")
    return memory.agent, memory.title, memory.paths


def test_cursor(send, repo, cortex, tmp_path):
    prompt = {"type": "text", "text": "<user_query>\nTidy up\n</user_query>"}
    log = write_lines(tmp_path / "c1.jsonl", {"role": "user", "message": {"content": [prompt]}})
    common = CURSOR | {"workspace_roots": [str(repo.path)], "transcript_path": str(log)}

    def tool(name, **arguments):
        return send("cursor", "postToolUse", tool_name=name, tool_input=arguments, **common)[
            "additional_context"
        ]

    assert RULE in send("cursor", "sessionStart", **common)["additional_context"]
    cortex.write("knowledge", title="Refunds settle after three days")
    assert send("cursor", "beforeSubmitPrompt", prompt="When do refunds settle?", **common) == {
        "continue": True
    }
    assert "after three days" in tool("Read", file_path=str(repo.path / "net.py"))
    assert WHY in tool("Write", file_path=str(repo.write("net.py", BROKEN)))
    assert send("cursor", "stop", status="aborted", loop_count=0, **common) == {}
    assert WHY in send("cursor", "stop", status="completed", loop_count=0, **common)["followup_message"]
    assert checkpoint(cortex, "c1") == ("cursor", "Checkpoint: Tidy up", ["net.py"])
    sha = repo.commit("Tidy")
    assert f"Commit {sha[:10]} has no recorded reason" in tool("Shell", command="git commit -am Tidy")


def test_vs_code_through_the_file_that_it_shares_with_copilot(send, repo, cortex, tmp_path):
    log = real_log("copilot", tmp_path / "workspaceStorage", repo.path)
    common = VSCODE | {"cwd": str(repo.path), "transcript_path": str(log)}

    def tool(name, **arguments):
        reply = send("copilot", "PostToolUse", tool_name=name, tool_input=arguments, **common)
        return reply.get("hookSpecificOutput", {}).get("additionalContext")

    assert RULE in send("copilot", "SessionStart", **common)["hookSpecificOutput"]["additionalContext"]
    assert tool("list_dir", path=".") is None  # it ignores matchers
    change = {"filePath": str(repo.write("net.py", BROKEN)), "oldString": GUARD, "newString": ""}
    assert WHY in tool("multi_replace_string_in_file", replacements=[change])
    assert [(claim["path"], claim["agent"]) for claim in cortex.get("/claims", dict)["claims"]] == [
        ("net.py", "vscode")
    ]
    held = send("copilot", "Stop", **common)["hookSpecificOutput"]
    assert (held["decision"], WHY in held["reason"]) == ("block", True)
    assert checkpoint(cortex, "v1") == ("vscode", "Checkpoint: Make charge retry @src/pay.py", ["net.py"])
    repo.commit("Tidy")
    assert "has no recorded reason" in tool("run_in_terminal", command="git commit -am Tidy")


def test_codex_gets_only_keys_that_its_schema_has_and_a_patch_names_its_files(send, repo):
    repo.write("net.py", BROKEN)
    patch = "*** Begin Patch\n*** Add File: new.py\n+a\n*** Update File: net.py\n@@\n-b\n*** End Patch\n"
    reply = send(
        "codex", "PostToolUse", session_id="x1", tool_name="apply_patch", tool_input={"command": patch}
    )
    assert list(reply) == ["hookSpecificOutput"]
    assert WHY in reply["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("client", "name", "fields", "env", "key"),
    [
        ("copilot", "SessionStart", {"session_id": "p1"}, {"COPILOT_CLI": "1"}, "additionalContext"),
        ("vscode", "SessionStart", VSCODE, {"VSCODE_PID": "1"}, "additionalContext"),
        ("cursor", "sessionStart", CURSOR, {}, "additional_context"),
    ],
)
def test_claude_code_s_hooks_answer_another_client_only_until_it_has_its_own(
    send, cli, cortex, client, name, fields, env, key
):
    assert RULE in send("claude", name, env, **fields)[key]
    assert [session["agent"] for session in cortex.get("/sessions", dict)["sessions"]] == [client]
    cli("init", "--client", client)
    assert send("claude", name, env, **fields | {"session_id": "s2", "conversation_id": "s2"}) == {}
    # Claude Code itself, started from a terminal of that client's.
    assert RULE in str(
        send("claude", "SessionStart", env | {"CLAUDE_CODE_SESSION_ID": "s3"}, session_id="s3")
    )


def test_an_edit_or_a_commit_in_another_worktree_is_judged_there(send, repo, tmp_path):
    repo.git("worktree", "add", tmp_path / "side")
    side = type(repo)(tmp_path / "side")
    edit = {"tool_name": "Write", "tool_input": {"file_path": str(side.write("net.py", BROKEN))}}
    assert WHY in str(send("claude", "PostToolUse", session_id="s1", **edit))
    sha = side.commit("Tidy")
    commit = {"tool_name": "Bash", "tool_input": {"command": "git -C ../side commit -am Tidy && false"}}
    assert f"Commit {sha[:10]} has no" in str(send("claude", "PostToolUseFailure", session_id="s1", **commit))
