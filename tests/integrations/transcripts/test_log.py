import json
import tracemalloc

import pytest

from cortex_memory.integrations.transcripts.log import Log
from cortex_memory.protocol.render.text import fenced
from tests.transcripts import ClaudeLog, real_log


def read(path, start=0):
    return [message for batch in Log(path).batches(path.parent, start) for message in batch["messages"]]


def speech(path):
    return [(message["role"], message["text"]) for message in read(path) if "call_id" not in message]


@pytest.fixture
def log(tmp_path):
    return ClaudeLog(tmp_path / "log.jsonl", tmp_path)


def test_claude_code_log_gives_what_was_typed_said_and_done(tmp_path):
    path = real_log("claude-code", tmp_path, tmp_path)
    assert speech(path) == [
        ("user", "Make charge retry when the gateway times out"),
        ("assistant", "Charges now retry once. Refunds still need the same."),
        ("user", "Теперь возвраты"),
        ("assistant", "Refunds are next."),
    ]
    calls = [(message["tool"], message["paths"]) for message in read(path) if "tool" in message]
    assert calls == [("Read", []), ("Edit", ["src/pay.py"]), ("Read", []), ("Bash", []), ("Agent", [])]
    assert [m["failed"] for m in read(path) if m["role"] == "tool"] == [False, False, True, False, False]


def test_a_subagent_is_a_conversation_of_its_own(tmp_path):
    parent, child = (
        Log(real_log(name, tmp_path, tmp_path)) for name in ("claude-code", "claude-code-subagent")
    )
    assert child.session.startswith(f"{parent.session}.")
    assert speech(child.path) == [("user", "Find the refund code"), ("assistant", "No refund code.")]


def test_codex_log_skips_injected_instructions_and_calls_to_cortex(tmp_path):
    path = real_log("codex", tmp_path, tmp_path)
    assert speech(path) == [("user", "Why does charge retry?"), ("assistant", "The gateway drops calls.")]
    assert [message.get("tool") for message in read(path)] == [None, "exec_command", None, None]
    assert (Log(path).agent, Log(path).branch) == ("codex", "main")


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_odd_lines_bom_and_crlf_change_nothing(tmp_path, name):
    path = real_log(name, tmp_path, tmp_path)
    expected, lines = read(path), path.read_bytes().splitlines()
    odd = [b"", b'{"type": "new-kind"}', b"[1]", b"\xff{", b'{"type": "user"}', b'{"type": "response_item"}']
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines[:9], *odd, *lines[9:], lines[-1][:30]]))
    assert read(path) == expected


def test_reading_on_from_any_cut_loses_nothing_and_copies_no_answer_of_cortex(log):
    log.turn("One", "Two")
    log.call("mcp__plugin_cortex_cortex__search_knowledge", "RECALLED", query="x")
    log.call("Bash", "RECALLED", command="cd src && cortex search retries")
    log.call("Bash", "RECALLED", command="cd src\ncortex brief pay.py")
    log.call("Bash", "RECALLED", command="CORTEX_PROJECT=shop cortex recent")
    log.call("Bash", "passed", command="pytest")
    log.turn(f"Three{fenced('RECALLED')}", "Four")
    whole, expected = log.path.read_bytes(), read(log.path)
    assert [m["text"] for m in expected] == ["One", "Two", '{"command": "pytest"}', "passed", "Three", "Four"]
    for cut in range(300, len(whole), 37):
        log.path.write_bytes(whole[:cut])
        batches = list(Log(log.path).batches(log.cwd))
        log.path.write_bytes(whole)
        both = [*batches[0]["messages"], *read(log.path, batches[0]["position"])]
        assert list({message["key"]: message for message in both}.values()) == expected


def test_a_secret_is_removed_even_where_long_output_is_cut(log):
    secret = "ghp_" + "a1B2" * 9
    log.call("Bash", "x " * 15_850 + f"{secret} " * 900, command="env")
    assert "ghp_a" not in json.dumps(read(log.path))
    assert read(log.path)[-1]["text"].endswith("the rest was not stored]")


def test_memory_does_not_grow_with_the_log(log):
    log.call("Read", "line of output\n" * 2000, file_path="a")
    log.path.write_bytes(log.path.read_bytes() * 800)
    tracemalloc.start()
    count = sum(len(batch["messages"]) for batch in Log(log.path).batches(log.cwd))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1600
    assert peak < log.path.stat().st_size / 5
