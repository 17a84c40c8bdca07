"""Stopping, undoing and taking turns, and the slash commands that every front end shares."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex_memory.agent.commands import COMMANDS, respond
from cortex_memory.agent.events import replay
from tests.agent.scripts import LONG_COMMAND, has_ended, long_command
from tests.servers import wait_until

SECRET = "API_KEY=a1B2c3D4e5f6G7h8"


def write(path, content):
    return "write", {"path": path, "content": content}


def calls(*steps):
    """Several calls in one reply."""
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in steps]
    return [{"tool_calls": [{"index": n, "function": each}]} for n, each in enumerate(functions)]


def test_a_stop_ends_the_command_and_the_calls_behind_it(agent, script, repo):
    script.steps.append(calls(LONG_COMMAND, write("behind", "")))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(agent.turn, "Wait")
        process = long_command(repo)
        agent.stop.set()
        turn = running.result()
    assert has_ended(process)
    assert (turn.ended, turn.files, len(script.requests)) == ("stopped", ["pid"], 1)
    agent.stop.clear()
    assert agent.turn("Go on").answer == "Done."
    assert script.results[0].endswith("Stopped by the user.")


def test_a_program_left_in_the_background_does_not_hold_the_turn(agent, script):
    script.steps.append(("shell", {"command": "sleep 400 & echo started"}))
    agent.turn("Serve")
    assert script.results == ["started\nExit 0."]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_one_turn_runs_in_a_work_tree_and_a_signal_ends_its_command(cli, agent, script, user, repo, ending):
    script.steps.append(LONG_COMMAND)
    command = [sys.executable, "-m", "cortex_memory.cli", "agent", "-p", "Wait"]
    with subprocess.Popen(
        [*command, "--allow", LONG_COMMAND[1]["command"]],
        cwd=repo.path,
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),  # the tests may run under nohup
    ) as first:
        process = long_command(repo)
        respond(agent, "Meanwhile")
        respond(agent, "/undo")
        first.send_signal(ending)
        assert first.wait() == 128 + ending
    wait_until(lambda: has_ended(process))
    assert [text[:23] for text in user.saw("warning")] == ["Another turn is running"] * 2
    assert agent.turn("Afterwards").answer == "Done."


def test_a_conversation_that_went_on_elsewhere_is_caught_up_with(agent, new_agent, script):
    agent.turn("First")
    other = new_agent()
    other.open(agent.conversation.id)
    other.turn("Second")
    agent.turn("Third")
    assert [turn["content"] for turn in script.requests[-1]["messages"][1::2]] == ["First", "Second", "Third"]


def test_a_plan_changes_nothing(new_agent, script, user, repo, cortex):
    agent = new_agent(only_plans=True)
    edit = ("edit", {"path": "b.py", "old": "1", "new": "2"})
    note = ("note", {"name": "n", "text": "t"})
    script.steps.extend([write("c.py", ""), edit, ("shell", {"command": "touch d"}), note])
    agent.turn("Plan")
    respond(agent, "/undo")
    offered = [tool["function"]["name"] for tool in script.requests[0]["tools"]]
    assert offered == ["read", "outline", "grep", "search", "recall", "study"]
    assert repo.git("status", "--porcelain") == "" and not user.questions
    assert not cortex.memories(kind=["knowledge"]).memories
    assert "--plan" in user.saw("warning")[0]


def test_undo_takes_back_several_turns_and_tells_the_model(agent, script, user, repo):
    for number in (2, 3, 4):
        script.steps.append(write("b.py", f"B = {number}\n"))
        agent.turn("Change")
        agent.turn("Only talk")
    respond(agent, "/undo 2")
    assert (repo.path / "b.py").read_text() == "B = 2\n"
    agent.turn("And now?")
    assert "Restored: b.py" in script.requests[-1]["messages"][-3]["content"]
    respond(agent, "/undo 5")
    assert user.saw("reply")[-1].startswith("Only 1 turn could be undone. Restored: b.py.")
    assert repo.git("status", "--porcelain") == ""


def test_a_turn_that_the_release_recorded_is_undone(agent, script, repo):
    repo.write("b.py", "B = 2\n")
    repo.write(f".git/cortex/undo/{agent.conversation.id}.json", json.dumps([["b.py", "B = 1\n", "B = 2\n"]]))
    script.steps.append(write("b.py", "B = 3\n"))
    agent.turn("Change")
    agent.undo(2)
    assert repo.git("status", "--porcelain") == ""


def test_events_show_each_step_without_secrets_and_a_replay_shows_the_same(agent, script, user):
    edit = ("edit", {"path": "b.py", "old": "B = 1", "new": f"B = 2\n{SECRET}"})
    script.steps.extend([edit, ("shell", {"command": f"echo {SECRET} | tee .env"})])
    agent.turn("Change")
    kinds = [event.kind for event in user.events]
    assert kinds == ["call", "diff", "result"] * 2 + ["text"] * 2
    assert "-B = 1\n+B = 2" in user.saw("diff")[0]
    stored = replay(agent.conversation.messages)
    assert [event.kind for event in stored] == ["task", "call", "diff", "result", "call", "result", "text"]
    assert "-B = 1\n+B = 2" in stored[2].text
    assert "a1B2c3" not in repr(user.events + stored)


def test_a_mentioned_file_is_read_first(agent, script, repo):
    repo.write("my notes.md", "Hello\n")
    agent.turn('Compare @b.py, @"my notes.md" and @pytest.fixture for ann@a.py')
    assert [result.split("\n")[1] for result in script.results] == ["B = 1", "Hello"]


def test_no_slash_command_reaches_the_model_but_a_path_does(agent, script, user):
    for line in [*(f"/{name}" for name in COMMANDS), "/HELP"]:
        respond(agent, line)
    assert not user.saw("warning")
    wrong = [
        "/",
        "/halp",
        " /nope do it",
        "/x\nmore",
        "/undo all",
        "/undo 0",
        "/clear up a.py",
        "/resume nope",
    ]
    for line in wrong:
        respond(agent, line)
    assert len(user.saw("warning")) == len(wrong) and "Did you mean /help?" in user.saw("warning")[1]
    assert not script.requests
    for line in ("/usr/bin/env: not found", "// a comment", "/* another */"):
        respond(agent, line)
    assert len(script.requests) == 3


def test_compact_clear_resume_and_model(agent, script, user):
    first = agent.conversation.id
    respond(agent, "Remember the quince. " + "Filler. " * 200 + "Pears.")
    for line in ("/context", "/compact", "/context", "/model other", "Next"):
        respond(agent, line)
    assert "2 messages in view" in user.saw("reply")[0] and "outline of 2 more" in user.saw("reply")[2]
    system, task = script.requests[-1]["messages"]
    assert "quince" in system["content"] and "Pears" not in system["content"] and task["content"] == "Next"
    assert script.requests[-1]["model"] == "other"

    for line in ("/clear", "Fresh", "/sessions"):
        respond(agent, line)
    assert len(script.requests[-1]["messages"]) == 2
    assert user.saw("reply")[-1].split("\n")[0].endswith("Fresh")
    respond(agent, f"/resume {first}")
    respond(agent, "Back")
    assert "Pears" in script.requests[-1]["messages"][1]["content"]


def test_a_saved_window_holds_in_later_runs_unless_a_flag_is_given(cli, script):
    cli("agent", input="\ufeff/window 20,000\r\n")
    cli("agent", "-p", "Hello")
    cli("agent", "-p", "Hello", "--window", "5000")
    assert [request["max_tokens"] for request in script.requests] == [4000, 1000]
