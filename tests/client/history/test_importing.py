import pytest

from cortex_memory.client.history import importing
from cortex_memory.client.history.register import register_change
from tests.repos import Repo


def test_an_interrupted_import_resumes_and_began_with_the_newest(workspace, repo, cortex, monkeypatch):
    shas = [repo.commit(f"Commit {number}", {"a": str(number)}) for number in range(6)]
    monkeypatch.setattr(importing, "_BATCH_COMMITS", 1)

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        importing.import_git(workspace, interrupt)
    assert {memory.sha for memory in cortex.memories().memories} == set(shas[-2:])
    seen = []
    report = importing.import_git(workspace, lambda *counts: seen.append(counts))
    assert (report.imported, report.known, seen[-1], cortex.status().memories) == (4, 2, (4, 4), 6)


def test_an_agent_s_reasoning_is_kept(workspace, repo, cortex, cli):
    first = repo.commit("One\n\nFrom the message.", {"a": "1"})
    second = repo.commit("Two\n\nFrom the message.", {"b": "2"})
    register_change(workspace, what="Mine", why="My reasons")
    assert "Imported 1 commit" in cli("import", "git").stdout
    assert (cortex.memory(first).why, cortex.memory(first).files) == ("From the message.", ["a"])
    assert cortex.memory(second).why == "My reasons"


def test_commits_of_one_second_keep_their_order(workspace, repo, cortex):
    titles = [f"Step {number}" for number in range(8)]
    for title in titles:
        repo.git("commit", "--allow-empty", "-m", title, "--date", "2024-01-02T03:04:05Z")
        if title == "Step 5":
            importing.import_git(workspace)
    importing.import_git(workspace)
    register_change(workspace, sha="HEAD~4", why="A later reason moves nothing")
    first = cortex.memories(limit=3)
    rest = cortex.memories(before=first.next)
    assert [memory.title for memory in first.memories + rest.memories] == titles[::-1]


def test_odd_commits_are_imported_too(workspace, repo):
    assert importing.import_git(workspace).imported == 0
    repo.git("commit", "--allow-empty", "--allow-empty-message", "-m", "")
    repo.git("commit", "--allow-empty", "-F", repo.write("message", "long " * 200_000))
    repo.git("commit", "--allow-empty", "-m", "Far away", "--date", "@1700000000 +9900")
    assert importing.import_git(workspace) == importing.ImportReport(imported=3)


def test_import_reads_utf_8_whatever_the_console_speaks(cli, cortex, tmp_path):
    repo = Repo(tmp_path / "my café")
    sha = repo.commit("Повтор", {"résumé.md": "1"})
    console = {"cwd": repo.path, "env": {"PYTHONIOENCODING": "cp1252"}}
    cli("import", "git", **console)
    assert (cortex.memory(sha).what, cortex.memory(sha).files) == ("Повтор", ["résumé.md"])
    assert "Повтор" in cli("recent", **console).stdout
