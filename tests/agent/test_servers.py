"""What real servers send, and what they refuse."""

import json

import pytest

from cortex_memory.agent.conversation import Conversation
from cortex_memory.agent.loop import Caps
from cortex_memory.protocol.errors import Unavailable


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


def test_a_reply_spent_on_thinking_is_no_answer(agent, script):
    script.steps.append({"message": {"reasoning": "Hmm"}, "finish_reason": "length"})
    with pytest.raises(Unavailable, match="thinking"):
        agent.turn("Think")


def test_every_prompt_follows_an_answer_however_the_last_turn_ended(agent, script):
    agent.caps = Caps(steps=1, tokens=10**6)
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
def test_dense_output_is_cut_until_it_fits_the_smallest_window(agent, script, cortex, command):
    agent.conversation = Conversation(cortex, "small", 4000)
    script.steps.extend(("shell", {"command": f"{command}; echo {n}"}) for n in range(2))
    assert agent.turn("A long task. " * 300).ended == "answered"
    for request in script.requests:
        sent = json.dumps([request["messages"], request["tools"]], ensure_ascii=False).encode()
        digits = sum(map(sent.count, b"0123456789"))
        assert digits + (len(sent) - digits) // 3 + request["max_tokens"] <= 4000
