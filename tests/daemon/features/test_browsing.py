import re

import httpx
import pytest

from cortex_memory.daemon.features.browsing import KnownPaths, guess_name

AGENTS = ["claude-code", "codex", "copilot"]
LATEST = {"src", "src/httpx", "src/httpx/_client.py", "src/httpx/__init__.py", "tests", "tests/__init__.py"}


@pytest.mark.parametrize(
    ("typed", "meant", "near"),
    [
        ("claude", "claude-code", []),
        ("Codex", "codex", []),
        ("code", None, ["claude-code", "codex"]),
        ("copliot", None, ["copilot"]),
        ("gemini", None, []),
    ],
)
def test_a_name_is_understood_or_others_are_offered(typed, meant, near):
    guess = guess_name(typed, AGENTS)
    assert (guess.meant, guess.near) == (meant, near)


@pytest.mark.parametrize(
    ("typed", "meant", "near"),
    [
        ("_client.py", "src/httpx/_client.py", []),
        (r"HTTPX\_Client.py", "src/httpx/_client.py", []),
        ("./src/", "src", []),
        ("old.py", "httpx/old.py", []),
        ("__init__.py", None, ["src/httpx/__init__.py", "tests/__init__.py"]),
        ("client", None, ["src/httpx/_client.py"]),
        ("_cleint.py", None, ["src/httpx/_client.py"]),
    ],
)
def test_a_path_is_understood_or_others_are_offered(typed, meant, near):
    guess = KnownPaths(LATEST | {"httpx/_client.py", "httpx/old.py"}, LATEST).guess(typed)
    assert (guess.meant, guess.near) == (meant, near)


@pytest.mark.parametrize("status", ["", "forgotten"])
def test_the_pages_of_activity_hold_each_memory_once(daemon, cortex, monkeypatch, status):
    monkeypatch.setattr("cortex_memory.daemon.ui.views.lists.PAGE", 2)
    ids = []
    for n in range(5):  # all of one second, as git dates commits
        change = {"repository": "shop", "sha": f"abc123{n}", "at": "2020-01-01", "origin": "import"}
        ids.append(cortex.register_change(what=f"Commit {n}", **change).id)
    cortex.register_change(repository="shop", sha="abc1231", what="", why="A reason, years later")
    expected = [ids[n] for n in (1, 4, 3, 2, 0)]
    if status:
        expected = [cortex.act("forget", id).id for id in reversed(ids)][::-1]

    listed, before = [], ""
    with httpx.Client(base_url=daemon.url, trust_env=False) as browser:
        browser.get(cortex.sign_in_path())
        for _ in range(3):
            page = browser.get(f"/ui/{cortex.project}/activity", params={"status": status, "before": before})
            listed += re.findall(r'class="title" href="\S+/(m_\w+)"', page.text)
            before = listed[-1]
    assert listed == expected
