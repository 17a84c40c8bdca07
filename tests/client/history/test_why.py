import json

import pytest

from cortex_memory.client.history.register import register_change
from cortex_memory.client.history.symbols import find_definition
from cortex_memory.client.history.why import explain
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.render import answers

CODE = "def send():\n    return post('a', retries=2)\n\n\ndef fetch():\n    return get()\n"


@pytest.fixture
def sha(workspace, repo):
    repo.commit("Start\n\nPlain HTTP will do.\n\nReviewed-by: Someone", {"net.py": CODE.replace("2", "0")})
    sha = repo.commit("Retry", {"net.py": CODE})
    register_change(
        workspace, what="Retry", why="Calls drop", decisions=["No backoff"], risks=["Double posts"]
    )
    return sha


def test_a_line_leads_to_its_reasons_past_formatting_and_a_rename(cli, repo, sha):
    repo.commit("Format", {"net.py": CODE.replace("('a', retries=2)", '(\n        "a", retries=2,\n    )')})
    repo.git("mv", "net.py", "web.py")
    repo.commit("Rename")
    text = cli("why", "web.py:3").stdout
    assert all(part in text for part in (sha[:10], "Calls drop", "No backoff", "Double posts"))
    assert "Format" not in text
    assert [commit["sha"] for commit in json.loads(cli("why", "web.py:3", "--json").stdout)["commits"]] == [
        sha
    ]


def test_a_symbol_shows_its_own_commits_and_what_failed_in_the_file(workspace, repo, cortex, sha):
    tried = repo.commit("Cache", {"net.py": CODE + "cache = {}\n"})
    register_change(workspace, what="Cache replies", why="Faster", risks=["Memory grows"])
    repo.git("revert", "--no-commit", tried)
    repo.commit(f"Back out\n\nThis reverts commit {tried}.\n\nReplies went stale.")
    cortex.write("decision", title="No SDK", choice="Plain HTTP", paths=["net.py"])
    why = explain(workspace, "fetch")
    assert (why.path, why.start, why.end, [commit.subject for commit in why.commits]) == (
        "net.py",
        5,
        6,
        ["Start"],
    )
    assert all(
        part in answers.why(why) for part in ("will do.", "No SDK", "Double posts", "Replies went stale.")
    )
    assert "Reviewed-by" not in answers.why(why) and "Memory grows" not in answers.why(why)


def test_uncommitted_lines_and_a_missing_ignore_file_do_no_harm(workspace, repo, sha):
    repo.git("config", "blame.ignoreRevsFile", "absent")
    repo.write("net.py", "import os\n" + CODE)
    why = explain(workspace, "net.py:1-3")
    assert (why.uncommitted_lines, why.commits[0].sha) == (1, sha)


def test_a_bad_target_is_explained(workspace, repo, sha):
    repo.write("new.py", "1\n")
    causes = {
        "net.py:99": "lines 1-6",
        "net.py:3-2": "rising",
        "net.py:x": "not define",
        "new.py": "no history",
    }
    for target, cause in (causes | dict.fromkeys(["nothing", "../x", "--all", ""], "neither")).items():
        with pytest.raises((Invalid, NotFound), match=cause):
            explain(workspace, target)


@pytest.mark.parametrize(
    ("source", "symbol", "lines"),
    [
        (
            "static int f(int a,\n b);\nstatic int f(int a,\n b)\n{\n#if X\nout:\n  g();\n}\nint h;",
            "f",
            (2, 9),
        ),
        ("class A:\n  def f(s):\n    1\nclass B:\n  def f(s):\n    2\n", "B.f", (4, 6)),
        ("x()\nfunc (s *S) Run(a int) {\n\treturn\n}\n", "Run", (1, 4)),
        ("export const load = async () => {\n  load()\n};\nnext()", "load", (0, 3)),
        ("class A {\n  public void run(int a) {\n    go();\n  }\n}", "run", (1, 4)),
        ("print(LIMIT)\nLIMIT: int = 3\n", "LIMIT", (1, 2)),
    ],
)
def test_definitions_are_found_in_common_languages(source, symbol, lines):
    assert find_definition(source.split("\n"), symbol) == range(*lines)


def test_a_squash_gives_only_the_reasons_for_this_file(workspace, repo, cli, sha):
    repo.git("switch", "-c", "side")
    repo.commit("Retry more", {"net.py": CODE.replace("2", "5")})
    register_change(workspace, what="Retry more", why="Twice was too few", risks=["Slow failures"])
    repo.commit("Colour", {"ui.py": "colour = 1\n"})
    register_change(workspace, what="Colour", why="Grey was dull")
    repo.git("switch", "main")
    assert "[other-branch (side)] Risk: Slow failures" in cli("why", "net.py:2").stdout
    repo.git("merge", "--squash", "side")
    repo.commit("Side (#1)")
    repo.git("mv", "net.py", "web.py")
    repo.commit("Rename")
    [commit] = explain(workspace, "web.py:2").commits
    assert [memory.body for memory in commit.memories] == ["Twice was too few"]
