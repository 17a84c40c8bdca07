import json

import pytest

from tests.daemons import settle

PROMPT = "why does the gateway drop idle sockets?"


@pytest.fixture
def injected(api):
    def post(prompt, session="s1"):
        body = {"event": "prompt", "session": session, "agent": "claude-code", "prompt": prompt}
        return api("POST", "/hooks", json=body).raise_for_status().json()["text"]

    return post


def import_commits(cortex, *commits):
    common = {"kind": "change", "repository": "r", "origin": "import"}
    lines = (json.dumps(common | {"sha": f"{n:040x}"} | commit) for n, commit in enumerate(commits, 1))
    cortex.import_lines("\n".join(lines).encode())
    settle(cortex)


def test_a_commit_comes_short_and_without_a_long_list_of_files(injected, cortex):
    why = "The gateway drops idle sockets. " + "More on that. " * 100
    import_commits(cortex, {"what": "Reconnect first", "why": why, "files": [f"f{n}.py" for n in range(30)]})
    text = injected(PROMPT)
    assert "The gateway drops idle sockets." in text
    assert "f1.py" not in text and len(text) < 520


@pytest.mark.parametrize(
    "commit",
    [
        {"what": "Gateway: drop idle sockets"},
        {"what": "Merge pull request #12 from ann/sockets", "why": "The gateway drops idle sockets"},
    ],
)
def test_a_commit_that_explains_nothing_is_found_but_not_offered(injected, cortex, commit):
    import_commits(cortex, commit)
    assert cortex.search(PROMPT).hits[0].confidence == "sure"
    assert injected(PROMPT) == ""
    assert cortex.context(PROMPT).shown == []


def test_one_of_many_like_commits_is_not_worth_an_interruption(injected, cortex):
    import_commits(
        cortex, *({"what": f"Step {n}", "why": "The gateway drops idle sockets"} for n in range(12))
    )
    assert not cortex.search(PROMPT).weak
    assert injected(PROMPT) == ""


def test_only_what_someone_typed_is_searched_and_own_notes_are_not_echoed(injected, cortex):
    cortex.write("knowledge", title="The gateway drops idle sockets", session="author")
    assert injected(PROMPT, session="author") == ""
    assert injected(f"<task-notification><summary>{PROMPT}</summary></task-notification>") == ""
    assert injected(f"<system-reminder>{PROMPT}</system-reminder>go on please") == ""
    assert injected("drop it") == ""
    assert "idle sockets" in injected(f"<question>{PROMPT}</question>")


def test_a_briefing_is_not_padded_to_its_budget(cortex):
    import_commits(
        cortex,
        {"what": "Reconnect when the gateway drops sockets", "why": "It drops idle ones"},
        {"what": "Reconnect when the gateway drops sockets (#7)"},
        *({"what": f"Apply pyupgrade {n}", "why": "This does drop old syntax"} for n in range(20)),
    )
    text = cortex.context(PROMPT, budget=8000).text
    assert "It drops idle ones" in text
    assert "pyupgrade" not in text and "#7" not in text
    unrelated = cortex.context("translate the invoices into French and drop them in the post")
    assert unrelated.shown == [] and "Nothing recorded bears on this task." in unrelated.text
