"""The local agent on a real Ollama. This shows that a turn runs, not that a small model does the task."""

import json

import pytest

from e2e.harness.ollama import CHAT_MODEL, ollama

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]


def test_one_turn_with_a_model_that_has_no_tool_calling(machine, wired):
    with ollama(machine, CHAT_MODEL) as url:
        options = ["--url", url, "--model", CHAT_MODEL, "--window", "4000", "--max-steps", "2", "--json"]
        done = machine.cortex("agent", "-p", "Read src/pay.py", *options, cwd=wired.path, check=False)
    assert done.stdout, done.stderr
    turn = json.loads(done.stdout)
    stored = machine.cortex("show", f"@session/{turn['session']}#m1-2", "--json", cwd=wired.path)
    task, reply = json.loads(stored.stdout)["messages"]
    assert (task["text"], reply["role"]) == ("Read src/pay.py", "assistant")
    assert reply["tool"] != "unknown", "the reply kept to the schema"
    assert turn["tokens"] > 0
