import json
import tracemalloc

import pytest

from cortex_memory import integrations
from cortex_memory.integrations.transcripts.lines import INSERTED
from cortex_memory.integrations.transcripts.log import OWN
from cortex_memory.protocol.render.text import fenced
from tests.transcripts import ClaudeLog, codex_log, open_log, opencode_database, real_log, write_lines


def read(path, start=0):
    return [
        message for batch in open_log(path).batches([path.parent], start) for message in batch["messages"]
    ]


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
        open_log(real_log(name, tmp_path, tmp_path)) for name in ("claude-code", "claude-code-subagent")
    )
    assert child.session.startswith(f"{parent.session}.")
    assert speech(child.path) == [("user", "Find the refund code"), ("assistant", "No refund code.")]


def test_codex_log_skips_injected_instructions_and_calls_to_cortex(tmp_path):
    path = real_log("codex", tmp_path, tmp_path)
    assert speech(path) == [("user", "Why does charge retry?"), ("assistant", "The gateway drops calls.")]
    assert [message.get("tool") for message in read(path)] == [None, "exec_command", None, None]
    assert (open_log(path).client.agent, open_log(path).branch) == ("codex", "main")


@pytest.mark.parametrize("name", ["claude-code", "codex", "copilot", "gemini"])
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
        batches = list(open_log(log.path).batches([log.cwd]))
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
    count = sum(len(batch["messages"]) for batch in open_log(log.path).batches([log.cwd]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1600
    assert peak < log.path.stat().st_size / 5


@pytest.mark.parametrize(
    ("name", "prompt", "failures", "edited"),
    [
        ("codex-code-mode", "<my_tag>Make charge retry</my_tag>", [0, 0, 1, 1], {"src/pay.py"}),
        ("copilot", "Make charge retry @src/pay.py", [0, 0, 0, 1, 1], {"src/pay.py", "src/pay.pyx"}),
        ("gemini", "Make charge retry @src/pay.py", [0, 0, 0, 1, 1], {"src/pay.py", "src/pay.pyx"}),
        ("opencode", '"Make charge retry"', [0, 0, 1, 1, 0], {"src/pay.py"}),
    ],
)
def test_each_client_s_log_gives_words_edits_and_failures_but_nothing_of_cortex(
    tmp_path, name, prompt, failures, edited
):
    path = opencode_database(tmp_path, tmp_path) if name == "opencode" else real_log(name, tmp_path, tmp_path)
    log = open_log(path)
    messages = [message for message, _ in log.messages([tmp_path])]
    assert speech(path)[:2] == [("user", prompt), ("assistant", "Charges now retry once.")]
    assert [role for role, _ in speech(path)].count("user") == 1
    assert [message["failed"] for message in messages if message["role"] == "tool"] == failures
    assert {file for message in messages for file in message["paths"]} == edited
    assert "A note" not in json.dumps(messages) and "cortex-memory" not in json.dumps(messages)
    assert log.skipped[OWN] == 2


def test_a_failure_is_marked_though_the_script_printed_only_the_output(tmp_path):
    path = real_log("codex-code-mode", tmp_path, tmp_path)
    path.write_text(path.read_text().replace('\\"exit_code\\":1', ""))
    assert [message["failed"] for message in read(path) if message["role"] == "tool"][2]


def test_gemini_s_older_single_object_reads_like_its_lines(tmp_path):
    path = real_log("gemini", tmp_path, tmp_path)
    header, *records = map(json.loads, path.read_text().splitlines())
    (tmp_path / "old.json").write_text(json.dumps(header | {"messages": records}, indent=2))
    assert read(tmp_path / "old.json") == read(path)


@pytest.mark.parametrize(
    "prompt", ["Never retry", [{"type": "text", "text": "Never retry"}, {"type": "image"}]]
)
def test_what_is_typed_in_mid_turn_is_kept_and_a_task_s_report_is_not(log, prompt):
    log.turn("Add a retry", "On it.")
    log.add("attachment", "", attachment={"type": "queued_command", "prompt": prompt})
    report = {"type": "queued_command", "prompt": "Build done", "commandMode": "task-notification"}
    log.add("attachment", "", attachment=report)
    assert speech(log.path)[2:] == [("user", "Never retry")]


@pytest.mark.parametrize(
    ("client", "filed", "typed"),
    [
        ("claude", "<ide_selection>Dentist\n</ide_selection>\nGo", "Go"),
        ("claude", "Go\n<ide_opened_file>diary</ide_opened_file><ide_diagnostics>x</ide_diagnostics>", "Go"),
        ("claude", "<system-reminder>a</system-reminder>Go<system-reminder>b</system-reminder>", "Go"),
        ("claude", "Strip `<ide_selection>x</ide_selection>` and <ide_selection>", None),
        ("codex", "# Context from my IDE setup:\n## Open tabs:\n- a\n\n## My request for Codex:\nGo", "Go"),
        ("codex", "\n# Files mentioned by the user:\r\n## a.py\r\n## My request:\r\nGo", "Go"),
        ("codex", "<environment_context>\n<cwd>/a</cwd>\n</environment_context>\nGo", "Go"),
        ("codex", "<error_log>Timeout</error_log> Why?", None),
        ("codex", "# Plan\n1. Retry", None),
        ("copilot", '<skill-context name="pdf">Read it</skill-context>Go', "Go"),
        ("gemini", "User steering update:\n<user_input>\nGo\n</user_input>\nInternal instruction: …", "Go"),
        ("gemini", "Here is the user's editor context as a JSON object.\n```json\n{}\n```Go", "Go"),
        ("cursor", "<attached_files>a</attached_files>\n<user_query>\nGo\n</user_query>", "Go"),
    ],
)
def test_what_an_editor_inserts_goes_and_the_user_s_own_tags_stay(client, filed, typed):
    assert integrations.load(client).typed(filed) == (typed or filed)


def test_what_is_left_out_is_counted(tmp_path):
    log = open_log(codex_log(tmp_path / "a.jsonl", "<skill>Read it</skill>", "Yes.", "Go"))
    assert [message["text"] for message, _ in log.messages([tmp_path])] == ["Yes.", "Go"]
    assert log.skipped[INSERTED] == 1


def test_a_file_is_named_from_the_worktree_that_holds_it(log, tmp_path):
    log.call("Edit", file_path=str(tmp_path / ".claude/worktrees/side/pay.py"))
    [(call, _), _] = open_log(log.path).messages([tmp_path, tmp_path / ".claude/worktrees/side"])
    assert call["paths"] == ["pay.py"]


def test_copilot_keeps_a_steering_prompt_and_drops_a_skill_s_text(tmp_path):
    start = {"type": "session.start", "data": {"sessionId": "s"}}
    sources = [{"delivery": "steering"}, {"source": "skill-pdf"}, {"isAutopilotContinuation": True}]
    said = [{"type": "user.message", "data": {"content": f"{n}", **more}} for n, more in enumerate(sources)]
    assert speech(write_lines(tmp_path / "events.jsonl", start, *said)) == [("user", "0")]
