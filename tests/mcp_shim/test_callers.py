"""A write goes to the caller's own commit, and names its client and its conversation."""

import json

import pytest

from tests.integrations.hook.conftest import PATIENT
from tests.repos import Repo
from tests.shims import Shim

REASONS = {"what": "Retry charges", "why": "The gateway drops calls"}


@pytest.fixture
def side(repo, cortex, tmp_path):
    """A worktree. The main one's HEAD has reasons."""
    cortex.register_change(repository="shop", sha=repo.commit("Start"), what="Start", why="We need a shop")
    repo.git("worktree", "add", tmp_path / "side")
    return Repo(tmp_path / "side")


@pytest.fixture
def claude(wired, repo):
    with Shim(repo.path, name="claude-code", env={"CLAUDE_CODE_SESSION_ID": "s1"}) as shim:
        yield shim


@pytest.fixture
def hook(cli):
    def hook(name, cwd, session="s1", **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(cwd), **fields}
        return cli("hook", input=json.dumps(event), env=PATIENT).stdout

    return hook


@pytest.fixture
def commit(hook):
    """One that the hooks see, as those of every release do."""

    def commit(tree, message, **who):
        sha = tree.commit(message)
        hook("PostToolUse", tree.path, tool_name="Bash", tool_input={"command": "git commit"}, **who)
        return sha

    return commit


def test_an_announced_call_has_its_folder_and_conversation_and_no_permission(
    claude, side, hook, commit, cortex
):
    sha = commit(side, "Mine", session="cleared")
    call = {"tool_name": "mcp__cortex__register_change", "tool_input": REASONS}
    assert hook("PreToolUse", side.path, "cleared", **call) == ""
    claude.call("register_change", **REASONS)
    change = cortex.memory(sha)
    assert (change.why, change.branch, change.session) == (REASONS["why"], "side", "cleared")


def test_with_the_first_release_s_hooks_the_write_follows_the_commit(
    claude, side, repo, hook, commit, cortex
):
    commit(repo, "Mine, and never explained")
    sha = commit(side, "Mine too")
    assert sha[:10] in claude.call("register_change", **REASONS)

    hook("SessionEnd", repo.path)
    hook("SessionStart", repo.path, "s2", source="clear")
    sha = commit(repo, "After a clear", session="s2")
    claude.call("register_change", what="Round totals", why="Cents")
    assert cortex.memory(sha).session == "s2"

    commit(side, "A subagent's", session="s2", agent_id="a1")  # the call could be its own, or its parent's
    assert "not clear which" in claude.call("register_change", fails=True, what="Log refunds")


@pytest.mark.parametrize("sha", [None, "HEAD"])
@pytest.mark.parametrize("main_moves", ["never", "before", "after"])
def test_with_no_hooks_the_agent_is_asked_and_nothing_is_overwritten(
    side, shim, repo, cortex, main_moves, sha
):
    start = repo.head
    if main_moves == "before":
        repo.commit("Someone's")
    mine = side.commit("Mine")
    if main_moves == "after":
        repo.commit("Someone's")
    assert f'{mine[:10]} "Mine" in {side.path}' in shim.call(
        "register_change", fails=True, sha=sha, **REASONS
    )
    assert [(change.sha, change.why) for change in cortex.memories().memories] == [(start, "We need a shop")]
    assert mine[:10] in shim.call("register_change", sha=mine[:10], **REASONS)


def test_a_commit_s_own_subject_says_which_is_meant(side, shim):
    assert side.commit("Retry charges")[:10] in shim.call("register_change", **REASONS)


def test_agents_in_worktrees_of_their_own_are_not_asked(side, shim, repo):
    repo.git("worktree", "add", side.path.with_name("idle"), "-b", "idle")
    with Shim(side.path) as other:
        ours, theirs = repo.commit("One"), side.commit("Two")
        assert ours[:10] in shim.call("register_change", **REASONS)
        assert theirs[:10] in other.call("register_change", what="Round totals")
        assert ours[:10] in shim.call("register_change", what="Retry charges twice")


def test_another_conversation_s_reasons_are_replaced_only_by_sha(side, shim, repo, cortex):
    assert "reasons from another conversation" in shim.call("register_change", fails=True, **REASONS)
    shim.call("register_change", sha=repo.head, **REASONS)
    assert cortex.memory(repo.head).why == REASONS["why"]


def test_codex_names_its_thread_and_inherits_no_session_from_claude_code(wired, repo, cortex):
    with Shim(repo.path, name="codex-mcp-client", env={"CLAUDE_CODE_SESSION_ID": "outer"}) as codex:
        for key, meta in (("a", {"threadId": "t1"}), ("b", {})):
            codex.request(
                "tools/call", name="add_knowledge", arguments={"title": key, "key": key}, _meta=meta
            )
    assert [(cortex.memory(key).agent, cortex.memory(key).session) for key in "ab"] == [
        ("codex", "t1"),
        ("codex", None),
    ]


def test_a_server_that_was_launched_in_the_home_folder_asks_which_is_open(wired, repo, tmp_path):
    sha = repo.commit("Retry")
    with Shim(tmp_path, capabilities={"roots": {}}) as shim:
        shim.send(id="call", method="tools/call", params={"name": "register_change", "arguments": REASONS})
        question = json.loads(shim.process.stdout.readline())
        assert question["method"] == "roots/list"
        shim.send(id=question["id"], result={"roots": [{"uri": repo.path.as_uri()}]})
        assert sha[:10] in shim.process.stdout.readline().decode()


def test_tools_that_replace_or_hide_a_memory_are_marked_destructive(tmp_path):
    with Shim(tmp_path, "--tools", "curate") as shim:
        tools = shim.request("tools/list")["tools"]
    marked = {tool["name"] for tool in tools if tool["annotations"].get("destructiveHint")}
    assert marked == {"edit_memory", "forget_memory"}
