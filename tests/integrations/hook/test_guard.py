"""The guard as an agent meets it: through the real hook."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex_memory.client import operations
from cortex_memory.client.history.importing import import_git
from cortex_memory.client.workspace import Workspace
from cortex_memory.integrations.hook import shell
from cortex_memory.protocol.limits import tokens
from tests.client.guard.test_undoing import BROKEN, GUARD, GUARDED
from tests.repos import Repo
from tests.servers import wait_until
from tests.transcripts import ClaudeLog

WHY = "The gateway closes idle sockets."


@pytest.fixture
def workspace(repo, cortex):
    return Workspace(repo.path, repo.path, cortex)


@pytest.fixture
def fix(repo, workspace):
    repo.commit("Start", {"net.py": BROKEN})
    sha = repo.commit(f"Reconnect first\n\n{WHY}", {"net.py": GUARDED})
    operations.sync(workspace)
    return sha


@pytest.fixture
def edit(fire, repo):
    def edit(old, new, path="net.py", **fields):
        file = repo.write(path, (repo.path / path).read_text().replace(old, new, 1))
        arguments = {"file_path": str(file), "old_string": old, "new_string": new}
        return fire("PostToolUse", tool_name="Edit", tool_input=arguments, **fields)

    return edit


@pytest.fixture
def bash(fire):
    return lambda command, **fields: fire(
        "PostToolUse", tool_name="Bash", tool_input={"command": command}, **fields
    )


def outcomes(cortex):
    return {name: n for kind in cortex.stats().findings for name, n in kind.outcomes.items()}


def test_the_agent_is_told_when_a_command_changes_more_files_than_a_hook_reads(fire, bash, repo, fix):
    fire("SessionStart")
    for number in range(43):
        repo.write(f"made{number}.py", f"value = {number}\n")
    assert "3 were not" in bash("make generate")
    assert fire("Stop") == ""


def test_an_undo_is_told_after_the_edit_and_once_more_before_the_turn_ends(fire, edit, fix, cortex, cli):
    said = edit(GUARD, "")
    assert (fix[:10] in said, WHY in said, tokens(said) < 120) == (True, True, True)
    assert (edit("flush()", "flush(True)"), outcomes(cortex)) == ("", {"open": 1})
    assert fire("Stop", stop_hook_active=True) == ""
    assert fix[:10] in fire("Stop")
    assert (fire("Stop"), outcomes(cortex)) == ("", {"ignored": 1})
    cli("show", fix)
    stats = json.loads(cli("stats", "--json").stdout)
    assert {each["moment"]: each["tokens"] for each in stats["moments"]}["edit"] == tokens(said)
    assert (stats["conversations"], stats["shown_and_opened"]) == (1, 1)
    assert "1 ignored" in cli("stats").stdout


def test_taking_it_back_or_giving_the_reason_settles_it(fire, edit, fix, cortex):
    edit(GUARD, "")
    edit("    wait = 10\n", GUARD + "    wait = 10\n")
    assert (fire("Stop"), outcomes(cortex)) == ("", {"taken-back": 1})
    assert fix[:10] in edit(GUARD, "")
    cortex.write("decision", title="The pool reconnects", supersedes=cortex.memory(fix).id)
    assert (fire("Stop"), outcomes(cortex)) == ("", {"explained": 1})


def test_a_finding_that_was_marked_wrong_is_never_raised_again(edit, fix, daemon, cortex, workspace, repo):
    edit(GUARD, "")
    daemon.sql("UPDATE findings SET wrong = true WHERE memory_id = $1", cortex.memory(fix).id)
    assert operations.check(workspace).findings == []
    repo.write("net.py", GUARDED)
    assert fix[:7] not in edit(GUARD, "", session="s2")


def test_parallel_hooks_say_it_once(fire, repo, fix):
    event = {"tool_name": "Write", "tool_input": {"file_path": str(repo.write("net.py", BROKEN))}}
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(lambda _: fire("PostToolUse", **event), range(4)))) == 1


def test_a_harmless_edit_hears_of_no_commit(edit, fix, workspace):
    operations.register_change(workspace, what="Reconnect", why=WHY, risks=["Reconnects may storm"])
    operations.remember(workspace, "decision", title="No threads here", paths=["net.py"])
    said = edit("is_closed():", "is_closed( ):  # rare")
    assert "No threads here" in said
    assert not re.search(r"\b[0-9a-f]{7,40}\b", said)


def test_what_was_there_before_is_not_the_agent_s(fire, edit, bash, repo, fix):
    repo.write("net.py", BROKEN)
    assert edit("flush()", "flush(True)", session="unannounced") == bash("make", session="other") == ""
    fire("SessionEnd", session="unannounced")
    repo.write("net.py", GUARDED)
    fire("SessionStart")
    repo.write("net.py", BROKEN)  # by the user, between two turns
    fire("UserPromptSubmit", prompt="go")
    repo.write("net.py", BROKEN + "print(1)\n")
    assert bash("echo 'print(1)' >> net.py") == fire("Stop") == ""
    repo.commit("All of it")
    assert fix[:7] not in bash("git commit -am 'All of it'")


@pytest.mark.parametrize("command", ["commit --amend -m Reworded", "reset HEAD~1", "stash pop"])
def test_earlier_work_that_git_brings_back_is_not_the_agent_s(fire, bash, edit, repo, fix, command):
    repo.write("net.py", BROKEN)
    repo.git(*(["stash"] if "stash" in command else ["commit", "-am", "By the user"]))
    fire("SessionStart")
    repo.git(*command.split())
    assert fix[:7] not in bash(f"git {command}") + edit("flush()", "flush(True)") + fire("Stop")


def test_an_undo_that_is_amended_in_is_the_agent_s(fire, bash, repo, fix):
    repo.commit("By the user", {"net.py": GUARDED + "x = 1\n"})
    fire("SessionStart")
    repo.write("net.py", BROKEN + "x = 1\n")
    repo.git("commit", "--amend", "-am", "Tidy")
    assert fix[:10] in bash("python tidy.py && git commit --amend -am Tidy")


@pytest.mark.parametrize(("message", "is_guarded"), [("Trace it", False), ("Fix the log", True)])
def test_an_agent_may_go_back_on_its_own_step(fire, bash, edit, repo, fix, workspace, message, is_guarded):
    trace = "    trace(socket)\n"
    fire("SessionStart")
    sha = repo.commit(message, {"net.py": GUARDED.replace(GUARD, GUARD + trace)})
    bash("git commit -a")
    operations.sync(workspace)
    assert (sha[:10] in edit(trace, "")) == is_guarded


def test_a_repository_s_first_commit_is_judged(fire, bash, repo, cortex):
    cortex.write("decision", title="Log, never print", forbid=["print("])
    fire("SessionStart")
    repo.commit("Start", {"a.py": "print(1)\n"})
    assert "a.py:1 breaks-rule" in bash("python make.py && git commit -am Start")


def test_a_shell_edit_is_guarded_claimed_and_in_the_checkpoint(fire, bash, repo, fix, cortex, tmp_path):
    fire("SessionStart")
    repo.write("net.py", BROKEN)
    assert fix[:10] in bash("python tidy.py")
    assert [claim["path"] for claim in cortex.get("/claims", dict)["claims"]] == ["net.py"]
    repo.commit("Tidy")
    assert f"undoes-fix: {fix[:10]}" in bash("git commit -am Tidy")
    assert (fire("Stop"), outcomes(cortex)) == ("", {"ignored": 1})
    log = ClaudeLog(tmp_path / "log.jsonl", repo.path, "s1")
    log.add("user", "Tidy up")
    fire("SessionEnd", transcript_path=str(log.path))
    repo.git("worktree", "add", "-b", "child", tmp_path / "child")
    assert "Files: net.py" in fire("SessionStart", session="s2", cwd=tmp_path / "child")


def test_an_edit_by_a_command_that_failed_or_also_committed_is_caught(fire, bash, repo, fix):
    fire("SessionStart")
    repo.write("net.py", BROKEN)
    assert fix[:10] in fire("Stop")
    repo.write("net.py", GUARDED)
    fire("SessionStart", session="s2")
    repo.commit("Tidy", {"net.py": BROKEN})
    assert f"undoes-fix: {fix[:10]}" in bash("python tidy.py && git commit -am Tidy", session="s2")


def test_a_read_brings_what_is_about_those_lines(fire, bash, repo, fix, workspace):
    for title, place in (("Sends are slow", "net.py:6-8"), ("Fetches are cached", "net.py:fetch")):
        operations.remember(workspace, "knowledge", title=title, category="gotcha", paths=[place])
    operations.register_change(workspace, what="Reconnect", risks=["Reconnects may storm"])
    repo.write("net.py", "import os\n" * 100 + GUARDED)
    read = {"file_path": str(repo.path / "net.py"), "offset": 112, "limit": 5}
    said = fire("PostToolUse", tool_name="Read", tool_input=read)
    assert re.findall(r"Sends|Fetches|storm|net.py:[\d-]+", said) == ["Fetches", "net.py:111-114"]
    assert bash("head -n 50 net.py") == ""
    assert re.findall(r"Sends|Fetches|storm", bash("sed -n '101,104p' net.py")) == ["storm"]
    briefing = operations.brief(workspace, paths=["net.py:106-107"]).text
    assert re.findall(r"Sends|Fetches|storm", briefing) == ["Sends"]
    repo.commit("Drop it", {"net.py": GUARDED.partition("\n\n\n")[0]})
    assert re.search(r"Fetches are cached .*\[gone", bash("cat net.py", session="s2"))


def test_an_agent_is_not_told_its_own_notes(edit, bash, fix, workspace):
    note = {"title": "Fetches are cached", "category": "gotcha", "paths": ["net.py:fetch"], "session": "s1"}
    operations.remember(workspace, "knowledge", **note)
    assert bash("cat net.py") == edit("wait = 30", "wait = 31") == ""
    assert "touches-risk" in edit("wait = 31", "wait = 32", session="s2")


def test_a_removed_work_tree_and_a_merged_branch_are_no_longer_warned_of(
    fire, bash, repo, fix, cortex, tmp_path
):
    repo.git("worktree", "add", "-b", "side", tmp_path / "side")
    side = Repo(tmp_path / "side")
    file = side.write("net.py", GUARDED + "side = 1\n")
    fire(
        "PostToolUse", session="theirs", cwd=side.path, tool_name="Write", tool_input={"file_path": str(file)}
    )
    side.commit("Side")
    operations.register_change(Workspace(side.path, side.path, cortex), what="Side", risks=["It is slow"])
    assert len(re.findall(r"was working on|registered|other-branch", bash("cat net.py"))) == 3
    repo.git("worktree", "remove", side.path)
    repo.git("merge", "--squash", "side")
    repo.commit("Side (#1)")
    operations.sync(Workspace(repo.path, repo.path, cortex))
    said = bash("cat net.py", session="s2")
    assert ("It is slow" in said, re.findall(r"was working on|registered|other-branch", said)) == (True, [])


def test_a_start_gives_no_git_log_and_has_an_older_store_fingerprinted(fire, edit, repo, workspace, cortex):
    repo.commit("Start", {"net.py": BROKEN})
    sha = repo.commit("Reconnect first", {"net.py": GUARDED})
    import_git(workspace)
    assert fire("SessionStart") == ""
    wait_until(lambda: cortex.fingerprinted([sha]).whole)
    assert sha[:10] in edit(GUARD, "")


@pytest.mark.parametrize(
    ("command", "lines", "may_write"),
    [
        ("cat a.py 2>/dev/null", [], False),
        ("cd src && sed -n '10,20p;30p' ../a.py", [(10, 20), (30, 30)], False),
        ("nl -ba a.py | sed -n 5,+2p", [(5, 7)], False),
        ("tail -n +40 a.py | head -5; git status", [(40, 44)], False),
        ("tail -3 a.py\nmake", [(48, 50)], True),
        ("cat a.py | grep x", None, False),
        ("sed -i s/a/b/ a.py", None, True),
        ("cat > a.py <<'EOF'\nit's\ncat a.py\nEOF", None, True),
        ("echo 'open", None, True),
        ("cat /etc/hostname ../a.py", None, False),
    ],
)
def test_a_command_s_reads_are_understood(tmp_path, command, lines, may_write):
    (tmp_path / "a.py").write_text("x\n" * 50)
    files = {} if lines is None else {"a.py": lines}
    assert shell.understand(command, tmp_path, str(tmp_path)) == (files, may_write)
