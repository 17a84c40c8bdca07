import json
import re

from cortex_memory.client import operations
from cortex_memory.client.history.register import register_change
from cortex_memory.client.history.sync import sync
from cortex_memory.protocol.limits import tokens


def test_a_brief_covers_the_file_s_earlier_name_in_order_of_weight(workspace, repo, cortex, cli):
    body = "".join(f"line {number}\n" for number in range(9))
    for number in range(3):
        repo.commit(f"Step {number}", {"old.py": f"{body}{number}\n", "test_it.py": f"{number}\n"})
    register_change(workspace, what="Retry", risks=["Double posts"])
    cortex.write("decision", title="No SDK", paths=["old.py"])
    tried = repo.commit("Cache", {"old.py": f"{body}cache\n"})
    register_change(workspace, what="Cache replies", risks=["Memory grows"])
    repo.git("revert", "--no-edit", tried)
    repo.git("mv", "old.py", "new.py")
    repo.commit("Rename")
    sync(workspace)
    text = cli("brief", "new.py").stdout
    parts = ("No SDK", "Double posts", "## Tried", "Cache replies", "] Step", "test_it.py (3 of 6)")
    places = [text.index(part) for part in parts]
    assert places == sorted(places) and "Warning" not in text


def test_a_briefing_warns_of_others_but_not_of_oneself(workspace, repo, api):
    def warnings(**asker):
        return operations.brief(workspace, paths=["a.py"], **asker).text.partition("## Recent")[0]

    repo.commit("Mine", {"a.py": "1\n"})
    register_change(workspace, what="Mine", agent="codex")
    claim = {
        "holder": "s1",
        "paths": ["a.py"],
        "agent": "codex",
        "branch": "main",
        "worktree": str(repo.path),
    }
    api("POST", "/claims", json=claim)
    assert warnings(agent="codex") == warnings(agent="codex", session="s1") == ""
    assert "was working on a.py" in warnings(agent="codex", session="s2")
    assert "codex on main registered" in warnings(agent="claude-code")
    assert "codex on main registered" not in workspace.client.context(paths=["a.py"]).text
    repo.git("switch", "-c", "child")
    assert warnings(agent="codex") == ""
    repo.git("switch", "--orphan", "apart")
    repo.commit("Apart")
    assert "codex on main registered" in warnings(agent="codex")


def test_search_and_recall_say_how_a_memory_stands(workspace, repo, cli):
    repo.commit("Wait", {"net.py": "timeout = 30\n"})
    memory = register_change(workspace, what="Wait for the gateway", why="It is slow").memory
    assert "It is slow" in operations.recall(workspace, "net.py:1").text
    later = repo.commit("Hurry", {"net.py": "timeout = 3\n"})
    hit = json.loads(cli("search", "gateway", "--json").stdout)["hits"][0]
    assert (hit["id"], hit["checkout"], hit["checkout_commit"]) == (memory.id, "changed", later)
    assert f"[changed by {later[:10]}: Hurry]" in cli("search", "gateway").stdout
    assert f"changed by {later[:10]}" in operations.recall(workspace, memory.id).text


def test_a_briefing_labels_what_does_not_hold_here_within_any_budget(workspace, repo):
    repo.commit("Wait", {"net.py": "timeout = 30\n"})
    register_change(workspace, what="Wait for the gateway", why="Slow " * 60, risks=["Workers pile up"])
    later = repo.commit("Hurry", {"net.py": "timeout = 3\n"})
    register_change(workspace, what="Hurry", risks=["Gives up early"])
    repo.git("switch", "-c", "side")
    repo.commit("Retry", {"net.py": "timeout = 3\nretries = 2\n"})
    register_change(workspace, what="Retry", risks=["Double posts"])
    repo.git("switch", "main")
    labels = {"pile up": f" [changed by {later[:10]}: Hurry]", "early": "", "posts": " [other-branch (side)]"}
    for budget in (1, 70, 110, 150, 2000):
        briefing = operations.brief(workspace, paths=["net.py"], budget=budget)
        assert briefing.tokens == tokens(briefing.text) <= budget
        shown = [risk for risk in labels if risk in briefing.text]
        assert all(re.search(rf"\){re.escape(labels[risk])} Risk: .*{risk}", briefing.text) for risk in shown)
    assert len(shown) == 3


def test_hooks_hear_of_a_revert_and_of_another_branch(workspace, repo, cli, api):
    def told(branch):
        hook = {"event": "read", "subject": "net.py", "session": branch, "branch": branch}
        return api("POST", "/hooks", json=hook).json()["text"]

    repo.commit("Root")
    tried = repo.commit("Cache", {"net.py": "cache = 1\n"})
    register_change(workspace, what="Cache replies")
    assert "(recorded on main)" in told("side")
    repo.git("revert", "--no-edit", tried)
    cli("sync", "--hook", "post-commit")
    text = told("main")
    assert f"reverted by {repo.head[:10]}" in text and "recorded on branch" not in text
