import json
import shutil
import subprocess

import pytest

from cortex_memory.client import operations
from cortex_memory.client.history import fingerprinting
from cortex_memory.client.history.importing import import_git
from cortex_memory.client.history.parsing import definition_in
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.limits import tokens
from cortex_memory.protocol.render import guard
from tests.client.guard.test_undoing import BROKEN, GUARDED, LONGER
from tests.filling import export
from tests.repos import Repo
from tests.servers import wait_until

WHY = "The gateway closes idle sockets, and a write to one is lost."


@pytest.fixture
def fix(repo, workspace):
    repo.commit("Start", {"net.py": BROKEN})
    sha = repo.commit(f"Reconnect first\n\n{WHY}\n\nSigned-off-by: Ann <a@example.com>", {"net.py": GUARDED})
    operations.sync(workspace)
    return sha


def found(workspace, **options):
    return [(each.kind, each.path, each.line) for each in operations.check(workspace, **options).findings]


def test_the_command_gives_the_place_the_reason_and_the_next_step_and_fails_only_if_strict(
    cli, repo, cortex, fix
):
    repo.write("net.py", BROKEN)
    id = cortex.memory(fix).id
    [finding] = json.loads(cli("check", "--json").stdout)["findings"]
    expected = {"kind": "undoes-fix", "path": "net.py", "line": 3, "sha": fix, "memory": id}
    assert finding.items() >= (expected | {"title": "Reconnect first", "reason": WHY}).items()
    strict = cli("check", "--strict", check=False)
    assert (strict.returncode, tokens(strict.stdout) < 100) == (1, True)
    assert f"net.py:3 undoes-fix: {fix[:10]} [{id}] Reconnect first\n  {WHY}" in strict.stdout
    [result] = json.loads(cli("check", "--sarif").stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 3}

    cli("remember", "The pool reconnects now", "--kind", "decision", "--supersedes", id)
    assert "does not prove" in cli("check", "--strict").stdout


def test_staged_uncommitted_and_committed_changes_are_told_apart(repo, workspace, fix):
    undone = [("undoes-fix", "net.py", 3)]
    repo.write("net.py", BROKEN)
    assert (found(workspace), found(workspace, staged=True)) == (undone, [])
    repo.git("add", "net.py")
    repo.write("net.py", GUARDED)
    assert (found(workspace), found(workspace, staged=True)) == ([], undone)
    repo.commit("Simplify", {"net.py": BROKEN})
    operations.register_change(workspace, what="Simplify", why="Fewer lines")
    assert (found(workspace), found(workspace, base=fix)) == ([], undone)
    operations.register_change(workspace, what="Simplify", why=f"The pool does what {fix[:7]} did")
    assert found(workspace, base=fix) == []


def test_a_fix_is_guarded_in_its_renamed_file(repo, workspace, fix):
    repo.commit("Move", {"net.py": None, "web/net.py": GUARDED})
    repo.write("web/net.py", BROKEN)
    assert found(workspace) == [("undoes-fix", "web/net.py", 3)]
    (repo.path / "web/net.py").rename(repo.path / "größer name.py")
    assert found(workspace) == [("undoes-fix", "größer name.py", 3)]
    (repo.path / "größer name.py").unlink()
    assert found(workspace) == []


def test_a_backup_copy_hides_no_undo(repo, workspace, fix):
    repo.write("net.py.orig", GUARDED)
    repo.write("net.py", BROKEN)
    assert found(workspace) == [("undoes-fix", "net.py", 3)]


def test_two_fixes_are_undone_at_once_and_a_java_package_is_no_example(repo, workspace):
    texts = {
        "src/main/java/com/example/A.java": "int a() {\n  open();\n%s  return 1;\n}\n",
        "b.js": "function b() {\n  load();\n%s  return 2;\n}\n",
    }
    broken = {path: text % "" for path, text in texts.items()}
    repo.commit("Start", broken)
    for n, (path, text) in enumerate(texts.items()):
        repo.commit("Check first", {path: text % f"  if (bad{n}) throw new Error();\n"})
    operations.sync(workspace)
    for path, text in broken.items():
        repo.write(path, text)
    assert sorted(found(workspace)) == [("undoes-fix", path, 3) for path in sorted(texts)]


def test_a_fix_that_is_not_in_this_checkout_is_not_named(repo, workspace, fix):
    repo.commit("Fix it again, by taking that out", {"net.py": BROKEN})
    operations.sync(workspace)
    repo.git("switch", "-c", "old", "HEAD~2")
    repo.write("net.py", GUARDED)
    assert found(workspace) == []
    repo.commit("Unrelated", {"net.py": BROKEN, "a.py": "1\n"})
    assert found(workspace, base="main") == []


def test_a_reverted_change_is_reported_only_while_it_stays_out(repo, workspace, fix):
    files = {"cache.py": "".join(f"slot_{n} = load({n})\n" for n in range(60))}
    tried = repo.commit("Cache", files)
    revert = repo.commit(
        f"Back out\n\nThis reverts commit {tried}.\n\nIt served stale data.", {"cache.py": None}
    )
    repo.write("cache.py", files["cache.py"])
    [finding] = operations.check(workspace).findings
    assert (finding.kind, finding.sha, finding.reason) == (
        "repeats-reverted",
        revert,
        "It served stale data.",
    )
    repo.commit("Cache after all")
    repo.write("cache.py", files["cache.py"] + "slot_0 = load(0)\n")
    assert found(workspace) == []


def test_a_rule_holds_for_new_code_under_its_paths_while_it_is_live(cli, repo, workspace, cortex):
    old = "import os\nprint(1)\n"
    repo.commit("Start", {"src/a.py": old, "src/b.py": "print(2)\nx = 1\n"})
    done = cli(
        "remember", "Log, never print", "--forbid", "print(", "--forbid", "# noqa", "--path", "src", "--json"
    )
    repo.write("src/a.py", '"""No print(x) here."""\nif os:\n    print(1)  # print(3)\nprint(2)\nimport os\n')
    repo.write("src/b.py", "x = 1\n")
    for path in ("tools/c.py", "src/NOTES.md"):
        repo.write(path, "print(4)\n")
    assert found(workspace) == []
    repo.write("src/new.py", "x = 1  # noqa\r\nprint('hi')\r\n")
    assert found(workspace) == [("breaks-rule", "src/new.py", 1), ("breaks-rule", "src/new.py", 2)]
    cortex.write("decision", title="Printing is fine", supersedes=json.loads(done.stdout)["id"])
    cortex.write("decision", title="No printing?", forbid=["print("], status="proposed")
    assert found(workspace) == []
    with pytest.raises(Invalid, match="one line"):
        cortex.write("decision", title="Too much", forbid=["a\nb"])


@pytest.mark.parametrize(
    ("place", "lines"),
    [("net.py:fetch", [15]), ("net.py:1-8", [6]), ("**/*.py", [6, 15]), ("web/**/*.py", [])],
)
def test_a_rule_may_name_a_symbol_some_lines_or_a_pattern(repo, workspace, fix, place, lines):
    operations.remember(workspace, "decision", title="No printing", forbid=["print("], paths=[place])
    text = GUARDED.replace("    socket.write", "    print(1)\n    socket.write")
    repo.write("net.py", text.replace("    return link", "    print(2)\n    return link"))
    assert found(workspace) == [("breaks-rule", "net.py", line) for line in lines]


@pytest.mark.parametrize(
    ("title", "place"), [("Slow", "net.py:12-14"), ("Slow", "net.py:fetch"), ("`fetch` is slow", "net.py")]
)
def test_a_risk_is_touched_only_by_a_real_change_to_its_lines(repo, workspace, fix, title, place):
    operations.remember(workspace, "knowledge", title=title, category="gotcha", paths=[place])
    moved = "import os\n" + GUARDED
    repo.commit("Import", {"net.py": moved})
    repo.write("net.py", moved.replace("10", "11").replace("link", "line").replace("= 30", "=30  # seconds"))
    assert found(workspace) == []
    repo.write("net.py", moved.replace("    wait = 30\n", "    link.open()\n    wait = 30\n"))
    assert found(workspace) == [("touches-risk", "net.py", 14)]
    repo.write("net.py", moved.replace("dial(", "dial_later("))
    assert found(workspace) == [("touches-risk", "net.py", 13)]


def test_a_change_s_risk_is_about_the_lines_that_it_wrote(repo, workspace):
    repo.commit("Start", {"net.py": BROKEN})
    repo.commit("Wait", {"net.py": LONGER})
    operations.register_change(workspace, what="Wait", risks=["Workers pile up"])
    repo.write("net.py", LONGER.replace("30\n    return link", "40\n    return link"))
    assert found(workspace) == []
    repo.write("net.py", LONGER.replace("30", "30 * 2", 1))
    assert [(each.kind, each.reason) for each in operations.check(workspace).findings] == [
        ("touches-risk", "Workers pile up")
    ]


def test_a_place_that_does_not_exist_is_said_so(workspace, fix):
    done = operations.remember(workspace, "knowledge", title="Slow", paths=["net.py:90-99", "net.py:nope"])
    assert [notice.partition(",")[0] for notice in done.notices] == [
        "net.py has no lines 90-99",
        "net.py does not define nope",
    ]


@pytest.mark.parametrize(
    ("path", "symbol", "text"),
    [
        ("a.py", "B.f", "class A:\n def f(s): ...\nclass B:\n «@x\n def f(s):\n  '''\ntext\n  '''»\n"),
        ("a.go", "B.F", "package a\nfunc (a A) F() {\n}\n«func (b *B) F() {\n}»\n"),
        ("a.rs", "B::f", "impl A { fn f() {} }\nimpl<T> B<T> {\n «pub async fn f<U>(\n) {\n }»\n}\n"),
        ("a.ts", "f", "f();\n«export const f = async <T>(\n a: T,\n) => {\n};»\n"),
        ("a.c", "f", "int *f(void);\n«static int *\nf(void)\n{\n}»\n"),
        ("a.rb", "f", "x = 1\n«def f\n  1\nend»\n"),
    ],
)
def test_symbols_are_found_in_each_language(path, symbol, text):
    first, last = (text[: text.index(mark)].count("\n") for mark in "«»")
    assert definition_in(path, text.replace("«", "").replace("»", "").encode(), symbol) == range(
        first, last + 1
    )


def test_a_missing_companion_is_a_hint(repo, workspace):
    for n in range(5):
        repo.commit("Both", {"schema.py": f"a{n} = {n}\n", "schema.sql": f"select {n};\n"})
    operations.sync(workspace)
    repo.write("schema.py", "a4 = 4\nb = 1\n")
    checked = operations.check(workspace)
    assert ([each.path for each in checked.findings], checked.fails) == (["schema.sql"], False)


def test_what_is_huge_binary_or_generated_is_skipped_and_said(repo, workspace, fix):
    files = {"big.py": "x = 1\n" * 300_000, "a.png": b"\0", "api.go": "// DO NOT EDIT\n", "yarn.lock": "1\n"}
    for path, text in (files | {f"z/{n}.py": "y = 1\n" for n in range(310)} | {"net.py": BROKEN}).items():
        repo.write(path, text)
    checked = operations.check(workspace)
    assert (checked.skipped.keys() > files.keys(), checked.files, len(checked.findings)) == (True, 300, 1)
    assert "Skipped (generated): api.go." in guard.checked(checked)


def test_a_shallow_clone_says_so_and_uses_what_the_store_knows(repo, cortex, fix, tmp_path):
    repo.commit("Later", {"a.py": "1\n"})
    repo.git("clone", "--depth=1", repo.path.as_uri(), tmp_path / "shallow")
    clone = Repo(tmp_path / "shallow")
    clone.write("net.py", BROKEN)
    checked = operations.check(Workspace(clone.path, clone.path, cortex))
    assert ("lacks history" in checked.notices[0], checked.findings[0].sha) == (True, fix)


def test_history_without_fingerprints_fills_in_behind_and_says_so(repo, workspace, wired, monkeypatch):
    repo.commit("Start", {"net.py": BROKEN})
    repo.commit("Reconnect first", {"net.py": GUARDED})
    repo.write("net.py", BROKEN)
    assert "has not been imported" in operations.check(workspace).notices[0]
    repo.git("stash")
    for n in range(60):
        repo.commit("More", {"a.py": f"a = {n}\n"})
    repo.git("stash", "pop")
    with workspace.client.__class__(
        "older-" + workspace.project, settings=workspace.client.settings
    ) as older:
        workspace = Workspace(repo.path, repo.path, older)
        import_git(workspace)  # as a release without the guard did
        monkeypatch.setattr(fingerprinting, "AT_ONCE", 1)
        assert "still reading history" in operations.check(workspace).notices[0]
        wait_until(lambda: older.fingerprinted([repo.head]).whole)
        assert found(workspace) == [("undoes-fix", "net.py", 3)]


def test_fingerprints_go_with_a_purge_and_come_back_after_an_export(daemon, repo, workspace, cortex, fix):
    repo.write("net.py", BROKEN)
    with daemon.client(home=cortex.settings.home) as other:
        assert not other.import_lines(export(cortex)).refused
        assert found(Workspace(repo.path, repo.path, other)) == [("undoes-fix", "net.py", 3)]
    operations.purge(cortex, ids=[fix])
    mine = "project_id = (SELECT project_id FROM projects WHERE name = $1)"
    daemon.sql(f"DELETE FROM fingerprinted WHERE {mine}", cortex.project)
    operations.sync(workspace)
    assert daemon.sql(f"SELECT path FROM footprints WHERE {mine} AND sha = $2", cortex.project, fix) == []


def test_a_review_shows_findings_and_a_commit_message_can_answer_one(cli, repo, fix):
    repo.commit("Simplify", {"net.py": BROKEN})
    repo.write("net.py", GUARDED)  # the work tree is no part of a review
    done = cli("review", f"{fix}..", "--strict", check=False)
    assert (done.returncode, f"- net.py:3 undoes-fix: {fix[:10]}" in done.stdout, WHY in done.stdout) == (
        1,
        True,
        True,
    )
    repo.git("commit", "--amend", "-m", f"Simplify\n\nThe pool now does what {fix[:8]} did.")
    assert "Findings" not in cli("review", f"{fix}..", "--strict").stdout


def test_the_pre_commit_hook_sees_what_commit_a_takes_and_stops_nothing(cli, repo, fix):
    cli("init", "--client", "none", "--pre-commit")
    repo.write("net.py", BROKEN)
    commit = ["git", "-c", "user.name=Ann", "-c", "user.email=a@example.com", "-c", "core.hooksPath=hooks"]
    (repo.path / "hooks").mkdir()  # without post-commit, whose sync would outlive the test
    shutil.copy(repo.path / ".git/hooks/pre-commit", repo.path / "hooks")
    done = subprocess.run(
        [*commit, "commit", "-qam", "Simplify"], cwd=repo.path, capture_output=True, text=True
    )
    assert (done.returncode, f"undoes-fix: {fix[:10]}" in done.stderr) == (0, True)
    cli("uninstall")
    assert not (repo.path / ".git/hooks/pre-commit").exists()
