import json

import pytest

from cortex_memory.protocol.render import answers
from tests.shims import Shim


def test_remember_then_ask_now_and_then(cli):
    for city, year in (("Miami", 2024), ("Chicago", 2020)):
        cli("remember", f"Alice moved to {city}", "--at", f"{year}-01-01")
    cli("fact", "alice", "lives_in", "Boston", "--at", "2022-01-01")
    [citation] = json.loads(cli("ask", "Where does Alice live now?", "--json").stdout)["citations"]
    assert citation["quote"] == "Alice moved to Miami"
    assert "[1] alice lives in Boston" in cli("ask", "Where does Alice live?", "--as-of", "2023-01-01").stdout
    assert "2020-01-01 to 2022-01-01  Alice moved to Chicago" in cli("timeline", "ALICE").stdout


def test_the_shell_goes_on_after_a_bad_line(cli):
    lines = "remember Deploys \x1b[2J need the VPN\r\n\nremember\n"
    lines += "Do deploys need the VPN?\nask Which kernel?\nquit\nask x"
    done = cli("shell", input=lines)
    recorded, quoted, nothing = done.stdout.splitlines()
    assert recorded.startswith("Recorded") and quoted.startswith("[1] Deploys") and "\x1b" not in done.stdout
    assert nothing == "Nothing recorded answers this." and "no text" in done.stderr


def test_an_answer_lists_every_value_that_holds(cortex):
    for n in range(8):
        cortex.write("fact", subject="shop", predicate="ships to", object=f"zone {n}", many=True)
    assert len(cortex.ask("Where does the shop ship to?").citations) == 8


@pytest.mark.parametrize(
    ("question", "cities"),
    [
        ("Where did Alice live in 2021?", ["Chicago"]),
        ("Where did Alice live in 2010?", []),
        ("Where did Alice live before?", ["Miami", "Chicago"]),
        ("Who lives in Miami?", ["Miami"]),
        ("Where does Carol live?", []),
    ],
)
def test_an_answer_is_for_the_time_and_the_name_asked_about(cortex, question, cities):
    for city, at in (("Chicago", "2020-01-01"), ("Miami", "2024-01-01")):
        cortex.write("fact", subject="Alice", predicate="lives in", object=city, at=at)
    assert [citation.quote.split()[-1] for citation in cortex.ask(question).citations] == cities


def test_a_near_miss_is_not_passed_off_as_the_answer(cortex):
    cortex.write("fact", subject="Bob", predicate="lives in", object="Miami")
    cortex.write("fact", subject="Carol", predicate="phone number", object="555-0101")
    for question in ("What is Bob's phone number?", "Bob's phone number"):
        text = answers.answer(cortex.ask(question))
        assert "555" not in text and not text.startswith("[1]")
    near = answers.answer(cortex.ask("Which street does Bob live in?"))
    assert near.startswith('The answer may not be recorded: no close match mentions "street".\n[1] Bob')
    assert answers.answer(cortex.ask("Where does Bob live now?")).startswith("[1] Bob")


def test_commitments_and_focus(cli):
    late = json.loads(cli("commitments", "add", "Rotate keys", "--due", "2020-01-01", "--json").stdout)
    cli("focus", "Refunds")
    focus, overdue = cli("commitments", "list").stdout.splitlines()
    assert "Focus: Refunds" in focus and overdue.endswith("[overdue]")
    cli("commitments", "close", late["id"])
    cli("focus", "--clear")
    assert cli("commitments", "list").stdout == "No commitment is open.\n"


def test_the_opt_in_tools(wired, repo, cortex):
    with Shim(repo.path, "--tools", "facts,commitments") as shim:
        shim.call("add_fact", subject="pg", predicate="version", object=15, at="2023-01-01")
        shim.call("add_fact", subject="Postgres", predicate="version", object="17")
        shim.call("merge_entities", first="pg", second="Postgres")
        assert "15" in shim.call("get_timeline", entity="Postgres")
        assert shim.call("ask", question="pg version").startswith("[1] Postgres version 17 (")
        shim.call("set_focus", focus="Upgrade")
        shim.call("add_commitment", title="Drop the shim", paths=[str(repo.path / "a.py")])
        assert "Drop the shim" in shim.call("get_project_context", paths=["a.py"])
        shim.call("close_commitment", id="focus")
        assert len(shim.call("list_commitments").splitlines()) == 1
        fact = cortex.memories(kind=["fact"]).memories[0]
        assert "not a live commitment" in shim.call("close_commitment", id=fact.id, fails=True)
