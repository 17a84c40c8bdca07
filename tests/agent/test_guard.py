import pytest

from cortex_memory.client import operations
from cortex_memory.client.api import Api
from cortex_memory.protocol.errors import Unavailable
from tests.client.guard.test_undoing import BROKEN, GUARD, GUARDED

WHY = "The gateway closes idle sockets."
UNDO = ("edit", {"path": "net.py", "old": GUARD, "new": ""})
HARMLESS = ("edit", {"path": "net.py", "old": "flush()", "new": "flush(True)"})


@pytest.fixture
def fix(agent, repo):
    repo.commit("Add the network", {"net.py": BROKEN})
    sha = repo.commit(f"Reconnect first\n\n{WHY}", {"net.py": GUARDED})
    operations.sync(agent.workspace)
    return sha[:10]


def outcomes(cortex):
    return [kind.outcomes for kind in cortex.stats().findings]


def test_a_finding_is_told_once_to_both_and_counted(agent, new_agent, script, user, cortex, fix):
    script.steps.extend([UNDO, HARMLESS])
    agent.turn("Simplify")
    assert fix in script.results[0] and WHY in script.results[0] and script.results[1] == "Saved net.py."

    resumed = new_agent()
    resumed.open(agent.conversation.id)
    script.steps.append(("edit", {"path": "net.py", "old": "True", "new": "False"}))
    resumed.turn("More")
    [warning] = user.saw("warning")
    assert fix in warning and user.saw("result") == ["Saved net.py."] * 3
    assert outcomes(cortex) == [{"open": 1}]
    resumed.undo(2)
    assert outcomes(cortex) == [{"taken-back": 1}]


@pytest.mark.parametrize("when", ["before the turn", "between two edits"])
def test_what_the_user_changed_is_not_held_against_the_agent(agent, script, user, repo, cortex, fix, when):
    def user_undoes_the_fix(_=None):
        repo.write("net.py", (repo.path / "net.py").read_text().replace(GUARD, ""))
        return "shell", {"command": "echo '# end' >> net.py"}

    if when == "before the turn":
        user_undoes_the_fix()
    script.steps.extend([HARMLESS, user_undoes_the_fix])
    assert agent.turn("Flush").files == ["net.py"]
    assert not user.saw("warning") and not outcomes(cortex)
    assert operations.check(agent.workspace).findings


@pytest.mark.parametrize("then", ["true", "git -c user.name=T -c user.email=t@example.com commit -qam Tidy"])
def test_a_command_is_checked_also_if_it_commits(agent, script, user, fix, then):
    script.steps.append(("shell", {"command": f"git show HEAD~:net.py > net.py && {then}"}))
    agent.turn("Go back")
    assert fix in script.results[0] and fix in user.saw("warning")[0]


def test_an_edit_stands_if_the_check_fails_and_the_user_is_told(agent, script, user, fix, monkeypatch):
    def fail(*_):
        raise Unavailable("No answer.")

    monkeypatch.setattr(Api, "evidence", fail)
    script.steps.append(UNDO)
    agent.turn("Simplify")
    assert script.results == ["Saved net.py."] and "could not check" in user.saw("warning")[0]
