"""What real servers send, and what they refuse."""

import json
import threading

import pytest

from cortex_memory.agent.loop import Caps
from cortex_memory.protocol.errors import Unavailable
from tests.chats import chat_server, refusal


def call(id, path):
    return {"index": 0, "id": id, "function": {"name": "read", "arguments": json.dumps({"path": path})}}


def test_a_server_that_does_not_stream_is_understood(agent, script):
    script.steps.extend([{"message": {"tool_calls": [call("x", "b.py")]}}, {"message": {"content": "One."}}])
    assert agent.turn("What is B?").answer == "One."
    assert "B = 1" in script.results[0]


def test_parallel_calls_that_share_an_index_stay_apart(agent, script):
    script.steps.append([{"tool_calls": [call("x", "a.py")]}, {"tool_calls": [call("y", "b.py")]}])
    agent.turn("Read both")
    assert [result[:4] for result in script.results] == ["a.py", "b.py"]


def test_a_model_that_only_thinks_is_told_not_to(agent, script):
    thought = {"message": {"reasoning": "Hmm"}, "finish_reason": "length"}
    script.steps.extend([thought, "Said.", thought])
    assert agent.turn("Think").answer == "Said."
    assert [request.get("reasoning_effort") for request in script.requests] == [None, "none"]
    with pytest.raises(Unavailable, match="thinking"):
        agent.turn("Think again")


def test_a_rate_limit_is_waited_out_in_the_open(new_agent, user):
    replies = [refusal(429, "Slow down"), 7]
    with chat_server() as server:
        server.reply = lambda _: replies.pop(0)
        assert new_agent(url=server.url).turn("Count").answer == "7"
    assert "busy" in user.saw("notice")[0]


def test_another_thread_can_stop_a_reply_that_has_not_begun(agent, script):
    stopped = threading.Event()

    def stay_silent(_):
        agent.stop.set()
        stopped.wait(60)

    script.steps.append(stay_silent)
    assert agent.turn("Take your time").ended == "stopped"
    stopped.set()
    agent.stop.clear()
    assert agent.turn("Go on").answer == "Done."


def test_every_prompt_follows_an_answer_however_the_last_turn_ended(new_agent, script):
    agent = new_agent(caps=Caps(steps=1, tokens=10**6))
    agent.conversation.add("user", "Killed before any reply")
    script.steps.extend([("no such.tool", {}), ""])
    for task in ("Stopped at the cap", "Answered with nothing", "Go on"):
        agent.turn(task)
    turns = script.requests[-1]["messages"][1:]
    assert "".join(turn["role"][0] for turn in turns) == "uauatauau"
    assert all(turn["content"] or turn["tool_calls"][0]["function"]["name"] == "unknown" for turn in turns)


def test_a_prompt_that_the_server_finds_too_long_is_folded_and_sent_again(agent, script):
    for n in range(5):
        agent.turn(f"{n}" + " filler" * 300)
    script.steps.append(ValueError("the request exceeds the available context size"))
    assert agent.turn("Go on").answer == "Done."
    refused, retried = (len(json.dumps(request)) for request in script.requests[-2:])
    assert retried < refused * 0.75


@pytest.mark.parametrize("command", ["seq 9000", "head -c 9000 /dev/zero | tr '\\0' '\\1'"])
def test_dense_output_is_cut_until_it_fits_the_smallest_window(new_agent, script, command):
    agent = new_agent(window=4000)
    script.steps.extend(("shell", {"command": f"{command}; echo {n}"}) for n in range(2))
    assert agent.turn("A long task. " * 300).ended == "answered"
    for request in script.requests:
        sent = json.dumps([request["messages"], request["tools"]], ensure_ascii=False).encode()
        digits = sum(map(sent.count, b"0123456789"))
        assert digits + (len(sent) - digits) // 3 + request["max_tokens"] <= 4000
