"""Past a cap, either nothing is left out or the reader is told."""

from cortex_memory.client import operations
from cortex_memory.client.git.commits import MAX_FILES
from cortex_memory.client.history.review import review_span
from cortex_memory.client.history.sync import catch_up, sync
from cortex_memory.client.workspace import Workspace
from tests.filling import lines

NOW = "2026-03-02T00:00:00Z"


def store(cortex, count, **fields):
    drafts = [{"title": f"Number {number}", **fields} for number in range(count)]
    assert cortex.import_lines(lines(*drafts)).stored == count


def test_a_briefing_counts_what_it_did_not_fetch(cortex):
    store(cortex, 23, kind="decision", paths=["pay.py"])
    store(cortex, 24, kind="commitment", due="2020-01-01")
    briefing = cortex.context(paths=["pay.py"], budget=8000)
    assert briefing.left_out >= 47 - len(briefing.shown) > 0
    assert cortex.cautions(["pay.py"]).more == 3


def test_a_review_says_that_it_left_risks_out(cortex, repo):
    repo.commit("Root", {"pay.py": "a = 1\n"})
    repo.commit("Edit", {"pay.py": "a = 2\n"})
    store(cortex, 22, kind="knowledge", category="gotcha", paths=["pay.py"])
    notices = review_span(Workspace(repo.path, repo.path, cortex), "HEAD~..").notices
    assert any(notice.endswith("are left out: 2.") for notice in notices)


def test_a_commit_says_how_many_of_its_files_are_not_listed(cortex, repo):
    sha = repo.commit("Wide", {f"f{number}.txt": "" for number in range(MAX_FILES + 3)})
    sync(Workspace(repo.path, repo.path, cortex))
    assert cortex.memory(sha).git_note == "Of its 503 files, 3 are not listed."


def test_the_inbox_a_conversation_and_the_claims_list_everything(cortex):
    proposal = {"record": "memory", "kind": "knowledge", "title": "T", "retired": "proposed"}
    proposal |= {"at": NOW, "updated_at": NOW}
    cortex.import_lines(lines(*(proposal | {"id": f"m_{n}", "key": f"k{n}"} for n in range(60))))
    assert len(operations.inbox(cortex).proposals) == 60

    cortex.append("s1", [{"key": "1", "role": "user", "text": "word " * 5000}])
    [episode] = cortex.memories(kind=["episode"]).memories
    assert "the rest is not searched" in cortex.memory(episode.id).body
    store(cortex, 210, kind="feature", session="s1")
    assert len(cortex.conversation("s1").memories) == 210

    for holder in ("ann", "bob"):
        cortex.post("/claims", {"holder": holder, "paths": [f"f{n}.py" for n in range(300)]}, dict)
    assert len(cortex.get("/claims", dict)["claims"]) == 600


def test_reflection_says_that_proposals_wait(cortex):
    rules = [f"Always run the {name} checks before pushing." for name in "abcdefg"]
    cortex.append("s1", [{"key": rule, "role": "user", "text": rule} for rule in rules])
    assert cortex.reflect().notices == ["Further proposals wait until you have decided the open ones: 2."]


def test_a_briefing_for_a_task_counts_the_notes_that_it_passes_over(cortex):
    store(cortex, 7, kind="knowledge", paths=["pay.py"])
    briefing = cortex.context(task="Polish the zeppelin", paths=["pay.py"], budget=8000)
    assert len(briefing.shown) + briefing.left_out == 7


def test_a_rule_that_is_broken_often_hides_no_other(cortex, repo):
    repo.commit("Root", {"a.py": "a = 1\n"})
    rules = [cortex.write("decision", title=text, forbid=[text]).id for text in ("print(", "eval(", "exec(")]
    repo.write("a.py", "".join(f"print({n})\nexec({n})\n" for n in range(210)) + "eval(a)\n")
    checked = operations.check(Workspace(repo.path, repo.path, cortex))
    assert {finding.memory for finding in checked.findings} == set(rules)
    assert "Only 200 of 421 findings are given." in checked.notices


def test_every_new_commit_is_imported_though_git_has_pruned_the_last_one_seen(cortex, repo):
    workspace = Workspace(repo.path, repo.path, cortex)
    repo.commit("Root", {"a.py": "a = 1\n"})
    repo.commit("Dropped", {"b.py": "b = 1\n"})
    sync(workspace)
    repo.git("reset", "--hard", "HEAD~")
    for number in range(55):
        repo.git("commit", "--allow-empty", "-m", f"Step {number}")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    assert catch_up(workspace) and cortex.status().memories == 57
