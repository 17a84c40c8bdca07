import pytest

from cortex_memory.client import operations
from cortex_memory.client.git import runner
from cortex_memory.client.guard.labels import Labeller
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history import position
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


def test_labels_and_the_commits_that_they_name_cost_no_git_call(workspace, repo, cortex, monkeypatch):
    shas = [repo.commit("Edit", {f"{n % 3}.py": f"value = {n}\n"}) for n in range(10)]
    operations.sync(workspace)
    operations.search(workspace, "Edit")
    monkeypatch.setattr(runner, "_started", lambda *args: pytest.fail(f"git {args[1]}"))
    hits = {hit.sha: hit for hit in operations.search(workspace, "Edit", limit=10).hits}
    assert [hits[sha].checkout_commit for sha in shas] == [*shas[3:], None, None, None]


def test_a_commit_that_was_never_fingerprinted_is_read_on_the_spot(workspace, repo, cortex):
    shas = [repo.commit("Edit", {"a.py": f"value = {n}\n"}) for n in range(2)]
    ids = [cortex.register_change(repository="r", sha=sha[:12], what="Edit").id for sha in shas]
    assert [verdicts(workspace, ids)[id].label for id in ids] == ["changed", "current"]


def test_a_change_log_a_formatter_and_a_move_to_another_file_change_nothing(workspace, repo, standing):
    call = "def send(body):\n    check(body)\n    return post(body, timeout=30, retries='none')\n"
    repo.commit("Start", {"net.py": "import os\n"})
    repo.commit("Send", {"net.py": "import os\n" + call, "CHANGES.rst": "- Sends\n"})
    change = register_change(workspace, what="Send", why="We must").memory
    repo.commit("Release", {"CHANGES.rst": "- Version 2 sends\n"})
    assert said(standing(change)) == "current"
    wrapped = call.replace(
        "(body, timeout=30, retries='none')", '(\n  body,\n  timeout=30,\n  retries="none",\n)'
    )
    repo.commit("Format", {"net.py": "import os\n" + wrapped})
    assert said(standing(change)) == "current"
    repo.commit("Unformat", {"net.py": "import os\n" + call})
    repo.commit("Split", {"net.py": "import os\n", "sending.py": call})
    assert said(standing(change)) == "current"


def test_a_note_follows_its_lines_and_is_stale_once_its_symbol_is_gone(workspace, repo, change, standing):
    lines = operations.remember(workspace, "knowledge", title="Slow", paths=["net.py:7-8"]).memory
    symbol = operations.remember(
        workspace, "decision", title="fetch() never retries", paths=["net.py"]
    ).memory
    assert lines.paths == ["net.py"]
    repo.commit("Move", {"net.py": None, "web.py": "import os\nimport re\n" + MINE})
    assert [standing(note).place for note in (lines, symbol)] == ["web.py:9-10", "web.py:8-10"]
    removal = repo.commit("Drop fetching", {"web.py": MINE.partition("\n\n")[0]})
    assert said(standing(symbol)) == f"gone by {removal[:10]}: Drop fetching (fetch no longer exists)"
    assert standing(lines).label == "changed"


def test_lines_that_came_over_http_are_found_in_the_version_of_their_day(cortex, repo, change, standing):
    note = cortex.write("knowledge", title="Slow", paths=["net.py:L2-L3"])
    repo.write("net.py", "import os\n" + MINE)
    assert (note.paths, standing(note).place) == (["net.py"], "net.py:3-4")


def test_a_change_that_came_back_after_its_revert_is_no_dead_end(workspace, repo, cortex, change):
    repo.git("revert", "--no-edit", change.sha)
    operations.sync(workspace)
    assert [attempt.memory.id for attempt in cortex.cautions(["net.py"]).attempts] == [change.id]
    repo.env["GIT_COMMITTER_DATE"] = "2099-01-01T00:00:00Z"
    repo.commit("Wait longer after all", {"net.py": MINE})
    operations.sync(workspace)
    assert (cortex.cautions(["net.py"]).attempts, cortex.item(change.id).reverted_by) == ([], None)


def verdicts(workspace, ids):
    with Tree(workspace.root, workspace.client.settings.home) as tree:
        labeller = Labeller(tree, workspace.client.ties(ids), lambda: position.load(workspace).branches)
        return labeller.verdicts(workspace.client.culprits)


def said(verdict):
    return f"{verdict.label} {verdict.detail}".strip()
