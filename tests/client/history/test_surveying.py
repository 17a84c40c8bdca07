"""What a checkout reports for the web page: today's files, and each memory's lines and label."""

import pytest

from cortex_memory.client import operations
from cortex_memory.client.history.parsing import symbols_in
from cortex_memory.client.history.surveying import survey, survey_main_line
from cortex_memory.daemon.features import survey as surveyed
from cortex_memory.daemon.store import projects
from cortex_memory.protocol.trails import Coverage
from tests.filling import tables_holding
from tests.repos import Repo

BEFORE = (
    "class Till:\n    def charge(self, card):\n        check(card)\n        send(card)\n        log(card)\n"
)
FIXED = BEFORE.replace("send(card)", "send(card, key=card.token)")


@pytest.fixture
def fix(workspace, repo):
    """The sha of a fix to pay.py, which has since become src/pay.py."""
    repo.commit("Charge cards", {"pay.py": BEFORE, "coupon.py": "OFF = 5\n"})
    sha = repo.commit("Fix double charges", {"pay.py": FIXED})
    repo.commit("Move to src", {"pay.py": None, "src/pay.py": FIXED})
    repo.commit("Drop coupons", {"coupon.py": None})
    operations.sync(workspace)
    return sha


def files(cortex):
    return {file.path: file for file in cortex.get("/coverage", Coverage).files}


@pytest.fixture
def stands(daemon, cortex):
    def of(ref):
        db, id = daemon.services.pool, cortex.memory(ref).id
        project = daemon.run(projects.find(db, cortex.project))
        return daemon.run(surveyed.in_file(db, project.id, [id], "src/pay.py")).get(id)

    return of


def test_only_todays_files_are_counted_and_each_under_all_its_names(fix, workspace, cortex):
    assert set(files(cortex)) == {"src/pay.py", "coupon.py"}  # the store alone knows of renames
    assert survey(workspace) is None
    [(path, file)] = files(cortex).items()
    assert (path, file.changes, file.earlier, file.fixes) == ("src/pay.py", 3, ["pay.py"], 1)
    cortex.write("decision", title="No prints", paths=["src"], forbid=["print("])
    cortex.act("forget", fix)
    assert (files(cortex)[path].rules, files(cortex)[path].fixes) == (1, 0)


def test_lines_and_labels_follow_the_code(fix, workspace, repo, cortex, daemon, stands):
    survey(workspace)
    assert stands(fix) == surveyed.Surveyed("current", 4, 4, "Till.charge", guarded=True)
    repo.write("src/pay.py", "import os\n\n" + FIXED)
    survey(workspace)
    assert stands(fix).first == 6

    note = cortex.write("knowledge", title="Logs hold card numbers", paths=["src/pay.py:7-7"])
    assert stands(note.id) == surveyed.Surveyed(first=7, last=7)  # as written, until a checkout looks
    seen = operations.remember(
        workspace, "knowledge", title="Send needs a key", paths=["src/pay.py:6"]
    ).memory
    repo.commit("Start again", {"src/pay.py": "def pay():\n    pass\n"})
    operations.sync(workspace)
    survey(workspace)
    assert (stands(fix).first, files(cortex)["src/pay.py"].fixes) == (None, 0)
    [hit] = [hit for hit in operations.search(workspace, "needs a key").hits if hit.id == seen.id]
    assert stands(seen.id).label == hit.checkout == "changed"
    for view in (f"memories/{seen.id}", "search?q=needs+a+key", "files?path=src/pay.py", "activity"):
        assert (
            hit.checkout_detail
            and hit.checkout_detail in daemon.http.get(f"/ui/{cortex.project}/{view}").text
        ), view


def test_a_file_that_has_gone_is_not_said_to_change_along(workspace, repo, cortex):
    for n in range(3):
        repo.commit(f"Step {n}", dict.fromkeys(("pay.py", "test_pay.py", "CHANGES.rst"), f"{n}\n"))
    repo.commit("Drop the change log", {"CHANGES.rst": None})
    operations.sync(workspace)
    survey(workspace)
    assert "test_pay.py (3 of 3)" in [entry.title for entry in cortex.context(paths=["pay.py"]).items]


def test_neither_a_side_branch_nor_another_repository_is_taken_for_the_code(
    fix, workspace, repo, cortex, tmp_path
):
    survey_main_line(workspace)
    repo.git("checkout", "-qb", "spike")
    repo.commit("Drop all", {"src/pay.py": None})
    survey_main_line(workspace)
    other = Repo(tmp_path / "other")
    other.commit("Begin", {"main.go": "package main\n"})
    survey(type(workspace)(other.path, other.path, cortex))
    assert set(files(cortex)) == {"src/pay.py"}


def test_purged_text_does_not_come_back_with_the_next_survey(fix, workspace, repo, cortex, daemon):
    text = "def zanzibar_rate():\n    check()\n    return 1\n"
    repo.commit("Add a rate", {"rates.py": text, "zanzibar_rate.txt": "1\n"})
    repo.commit("Fix the rate", {"rates.py": text.replace("1", "rate(2)")})
    operations.sync(workspace)
    survey(workspace)
    assert {"surveyed_files", "surveyed_places"} <= tables_holding(daemon, "zanzibar_rate")
    for dry_run in (True, False):
        cortex.post("/purge", {"text": "zanzibar_rate", "dry_run": dry_run}, dict)
    repo.write("rates.py", "\n" + text.replace("1", "rate(2)"))
    assert survey(workspace) is None
    assert tables_holding(daemon, "zanzibar_rate") == set()


@pytest.mark.parametrize(
    ("path", "text", "line", "symbol"),
    [
        ("a.py", "class A:\n    def b(self):\n        def c():\n            pass\n", 4, "A.b"),
        ("a.py", "import os\n", 1, None),
        ("a.py", "import os\n", 9, None),
        ("a.c", "static char *name(int a)\n{\n  int b = a;\n}\n", 3, "name"),
        ("a.ts", "class A {\n  b() {\n    const c = 1;\n  }\n}\n", 3, "A.b"),
        ("a.rs", "impl A {\n    fn b() {\n        let c = 1;\n    }\n}\n", 3, "A.b"),
        ("a.rb", "class A\n  def b\n    1\n  end\nend\n", 3, "A.b"),
    ],
)
def test_the_symbol_around_a_line(path, text, line, symbol):
    assert symbols_in(path, text.encode())(line) == symbol
