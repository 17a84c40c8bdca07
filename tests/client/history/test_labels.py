import pytest

from cortex_memory.client import operations
from cortex_memory.client.git import runner
from cortex_memory.client.history import position
from cortex_memory.client.history.labels import verdicts as judged
from cortex_memory.client.history.register import register_change
from cortex_memory.client.history.sync import catch_up

BASE = (
    "def send():\n    timeout = 10\n    return post()\n\n\ndef fetch():\n    timeout = 30\n    return get()\n"
)
MINE = BASE.replace("10", "30")


@pytest.fixture
def standing(workspace):
    def of(memory):
        catch_up(workspace)
        return verdicts(workspace, [memory.id]).get(memory.id)

    return of


@pytest.fixture
def change(workspace, repo):
    repo.commit("Base", {"net.py": BASE})
    repo.commit("Wait longer", {"net.py": MINE})
    return register_change(workspace, what="Wait longer", why="The gateway is slow").memory


def test_other_edits_leave_it_current(repo, change, standing):
    edits = {
        "edit elsewhere": {"net.py": "import os\n" + MINE.replace("get()", "get(cached=True)")},
        "edit of an identical line": {"net.py": MINE.replace("30\n    return get", "5\n    return get")},
        "reformatted": {"net.py": MINE.replace("    ", "\t").replace("\n", "\r\n")},
        "moved": {"net.py": "\n\n\n".join(reversed(MINE.split("\n\n\n")))},
        "renamed": {"net.py": None, "http/net.py": MINE},
    }
    for name, files in edits.items():
        repo.commit(name, files)
        assert said(standing(change)) == "current", name


def test_changed_names_the_commit_even_behind_a_rename_and_a_merge(repo, change, standing):
    repo.commit("Rename", {"net.py": None, "web.py": MINE})
    repo.git("switch", "-c", "side")
    culprit = repo.commit("Wait much longer", {"web.py": MINE.replace("30", "300", 1)})
    repo.commit("More", {"web.py": MINE.replace("30", "300", 1) + "# end\n"})
    repo.git("switch", "main")
    repo.commit("Unrelated", {"other.py": "1\n"})
    repo.git("merge", "--no-ff", "side")
    repo.commit("Unrelated again", {"other.py": "2\n"})
    assert said(standing(change)) == f"changed by {culprit[:10]}: Wait much longer"


def test_reverted_says_why_until_the_revert_is_reverted(repo, change, standing):
    repo.git("revert", "--no-commit", change.sha)
    revert = repo.commit(f"Back out\n\nThis reverts commit {change.sha}.\n\nWorkers piled up.")
    assert said(standing(change)) == f"reverted by {revert[:10]}: Workers piled up."
    repo.git("revert", "--no-edit", revert)
    assert said(standing(change)) == "current"


def test_gone_when_the_file_or_the_commit_is(repo, change, standing):
    removal = repo.commit("Drop it", {"net.py": None})
    assert (standing(change).label, standing(change).by) == ("gone", removal)
    repo.git("reset", "--hard", "HEAD~2")
    assert "on no branch" in said(standing(change))


def test_an_absent_commit_is_gone_only_if_its_branch_was_here(cortex, change, standing):
    ours = cortex.register_change(repository="r", sha="a" * 40, what="Pruned", branch="main")
    theirs = cortex.register_change(repository="r", sha="b" * 40, what="Not fetched", branch="login")
    assert (standing(ours).label, said(standing(theirs))) == (
        "gone",
        "other-branch (login, not in this clone)",
    )


def test_a_branch_s_work_survives_a_squash_merge_and_pruning(workspace, repo, change, standing, cortex):
    repo.git("switch", "-c", "feature")
    memories = []
    for name, text in (("first", "first = 1\n"), ("second", "first = 1\nsecond = 1\n")):
        repo.commit(name, {"both.py": text})
        memories.append(register_change(workspace, what=name, why=f"Because of {name}").memory)
    repo.git("switch", "main")
    assert [said(standing(memory)) for memory in memories] == ["other-branch (feature)"] * 2
    repo.commit("Meanwhile", {"other.py": "1\n"})
    repo.git("merge", "--squash", "feature")
    squash = repo.commit("Feature (#7)")
    repo.git("branch", "-D", "feature")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    assert [said(standing(memory)) for memory in memories] == ["current"] * 2
    assert cortex.memory(squash).why.startswith("Because of")
    repo.commit("Edit", {"both.py": "first = 1\nsecond = 2\n"})
    assert [standing(memory).label for memory in memories] == ["current", "changed"]


def test_a_note_is_about_the_symbols_that_it_names(workspace, repo, cortex, change, standing):
    note = operations.remember(workspace, "knowledge", title="`send` must not retry", paths=["net.py"]).memory
    general = cortex.write("knowledge", title="We write British English")
    repo.commit("Elsewhere", {"net.py": MINE.replace("get()", "get(1)")})
    assert (said(standing(note)), standing(general)) == ("current", None)
    culprit = repo.commit(
        "Retry", {"net.py": MINE.replace("    return post", "    retry()\n    return post")}
    )
    assert (standing(note).label, standing(note).by) == ("changed", culprit)
    repo.commit("Drop it", {"net.py": None})
    assert standing(note).label == "gone"


def test_ten_memories_cost_three_git_calls(workspace, repo, cortex, monkeypatch):
    shas = [repo.commit("Edit", {f"{n % 3}.py": f"value = {n}\n"}) for n in range(10)]
    ids = [cortex.register_change(repository="r", sha=sha[:12], what="Edit").id for sha in shas]
    calls, started = [], runner._started
    monkeypatch.setattr(runner, "_started", lambda *args: calls.append(args) or started(*args))
    labels = verdicts(workspace, ids)
    assert [labels[id].by for id in ids] == [*shas[3:], None, None, None]
    assert len(calls) == 3


def verdicts(workspace, ids):
    found = workspace.client.trails_of(ids)
    return judged(workspace.root, found, position.load(workspace).branches)


def said(verdict):
    return f"{verdict.label} {verdict.detail}".strip()
