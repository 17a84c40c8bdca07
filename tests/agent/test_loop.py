import json
import re
from itertools import pairwise

from cortex_memory.agent.loop import Caps


def test_300_turns_stay_in_the_window_keep_their_prefix_and_recall_turn_3(agent, script):
    said = {
        number: f"Turn {number}: the code word is «w{number * 7919}». " + "Some filler. " * 12
        for number in range(1, 301)
    }
    for number, text in said.items():
        script.steps.extend([("read", {"path": "a.py"})] * (number % 10 == 0) + [f"Noted {number}."])
        assert agent.turn(text).ended == "answered"

    for request in script.requests:
        sent = json.dumps([request["messages"], request["tools"]], ensure_ascii=False).encode()
        assert len(sent) / 3 + request["max_tokens"] <= 8000 + 1
    folds = 0
    for earlier, later in pairwise(script.requests):
        assert later["tools"] == earlier["tools"]
        if later["messages"][0] == earlier["messages"][0]:
            assert json.dumps(later["messages"]).startswith(json.dumps(earlier["messages"])[:-1])
        else:
            folds += 1
    assert 3 <= folds <= 20

    shown = json.dumps(script.requests[-1]["messages"], ensure_ascii=False)
    assert said[3] not in shown
    script.steps.append(("recall", {"ref": re.search(r"@session/\w+#m1-\d+", shown)[0]}))
    agent.turn("What did I say in turn 3?")
    assert said[3] in script.results[-1]


def test_one_long_turn_keeps_its_task_in_view(agent, script):
    script.steps.extend(("shell", {"command": f"seq {n} 9000"}) for n in range(15))
    agent.turn("Count the sheep")
    assert "Earlier in this conversation" in script.requests[-1]["messages"][0]["content"]
    assert all(request["messages"][1]["content"] == "Count the sheep" for request in script.requests)


def test_long_output_is_cut_and_all_of_it_is_stored(agent, script):
    script.steps.append(("shell", {"command": "seq 100000"}))
    agent.turn("Count")
    [result] = script.results
    assert len(result) <= 3000 and result.endswith("100000\nExit 0.")
    script.steps.append(("recall", {"ref": re.search(r"@session/\S+", result)[0], "page": 2}))
    agent.turn("And the middle?")
    assert "\n1000\n1001\n" in script.results[-1]
    stored = "".join(m.text for m in agent.conversation.messages if m.role == "tool")
    assert stored.startswith("".join(f"{n}\n" for n in range(1, 100_001)))


def test_malformed_calls_are_corrected(agent, script):
    script.steps.extend(
        [
            ("cat", {}),
            ("read", '{"path": '),
            ("read", {"file": "a.py"}),
            ("read", {"path": "a.py", "start": "2"}),
        ]
    )
    agent.turn("Read")
    unknown, broken, misnamed, coerced = script.results
    assert "Call one of: read" in unknown and '{"path": "..."}' in broken and "It takes: path" in misnamed
    assert coerced == "a.py, lines 2-2 of 2:\n    return 1"


def test_loops_steps_and_tokens_are_stopped(agent, new_agent, script):
    script.steps.extend([("read", {"path": "a.py"}), ("outline", {})] * 3)
    assert (agent.turn("Loop").ended, len(script.requests)) == ("repeating", 5)
    script.steps.extend(("grep", {"pattern": f"x{n}"}) for n in range(20))
    assert new_agent(caps=Caps(steps=2, tokens=10**6)).turn("Steps").ended == "steps"
    turn = new_agent(caps=Caps(steps=20, tokens=5000)).turn("Tokens")
    assert turn.ended == "tokens" and 0 < turn.tokens <= 5000


def test_a_model_without_tool_calls_gets_a_schema(agent, script):
    script.has_tools = False
    steps = [("grep", {"pattern": "one"}), ("answer", {"text": "In a.py."})]
    script.steps.extend(
        ['{"tool": "gr', *(json.dumps({"tool": tool, "arguments": given}) for tool, given in steps)]
    )
    assert agent.turn("Where is one?").answer == "In a.py."
    last = script.requests[-1]
    assert last["response_format"]["type"] == "json_schema"
    assert [turn["role"] for turn in last["messages"]] == ["system", *["user", "assistant"] * 2, "user"]
    assert "a.py:1:def one" in last["messages"][-1]["content"]


def test_a_study_only_reads_and_returns_a_cited_digest(agent, script, repo):
    script.steps.extend(
        [
            ("study", {"question": "What does one return?"}),
            ("write", {"path": "c.py", "content": ""}),
            ("outline", {"path": "a.py"}),
            "It returns 1 (a.py:2).",
            ("note", {"name": "one", "text": "one() returns 1"}),
        ]
    )
    agent.turn("Look into it")
    assert re.fullmatch(r"It returns 1 \(a.py:2\).\nFrom @session/\w+.study2#m1-6", script.results[0])
    assert not (repo.path / "c.py").exists()
    agent.open()
    assert "- one: one() returns 1" in agent.system
