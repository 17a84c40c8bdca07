import json

from cortex_memory.protocol.render.text import fenced
from tests.repos import Repo
from tests.transcripts import ClaudeLog, real_log


def test_only_this_repositorys_logs_are_found_and_a_hit_leads_to_the_exact_messages(cli, repo, tmp_path):
    env = {"CLAUDE_CONFIG_DIR": str(tmp_path / "claude"), "CODEX_HOME": str(tmp_path / "codex")}
    real_log("claude-code", tmp_path / "claude/projects/shop", repo.path)
    real_log("claude-code-subagent", tmp_path / "claude/projects/other", Repo(repo.path / "nested").path)
    real_log("codex", tmp_path / "codex/sessions/2026/12/25", repo.path / "src")
    assert "18 new messages from 2 conversations" in cli("import", "transcripts", env=env).stdout
    [hit] = json.loads(cli("search", "Теперь возвраты", "--limit", 1, "--json").stdout)["hits"]
    assert hit["key"].endswith("#m13-14")
    assert (
        cli("show", hit["key"]).stdout
        == "[m13 user]\nТеперь возвраты\n\n[m14 assistant]\nRefunds are next.\n"
    )
    assert "#m1-12 user: Make charge retry" in cli("show", hit["key"].partition("#")[0]).stdout


def test_a_second_import_adds_only_the_new_turn(cli, cortex, tmp_path):
    (tmp_path / "my café").mkdir()
    log = ClaudeLog(tmp_path / "my café/log.jsonl", tmp_path)
    log.turn("Почему?", "Потому.")
    cli("import", "transcripts", log.path, env={"PYTHONIOENCODING": "cp1252"})
    log.turn("And then?", "Nothing.")
    assert "2 new messages" in cli("import", "transcripts", log.path).stdout
    assert {memory.title for memory in cortex.memories().memories} == {"Почему?", "And then?"}


def test_what_cortex_said_is_never_stored_again(cli, cortex, tmp_path):
    for n in range(5):
        log = ClaudeLog(tmp_path / f"{n}.jsonl", tmp_path)
        log.add("user", fenced("- [m_1] Retry charges"))
        log.call("mcp__cortex__search_knowledge", "[m_1] Retry charges", query="retry")
    assert "0 new messages from 5 conversations" in cli("import", "transcripts", tmp_path).stdout
    assert cortex.status().memories == 0


def test_a_file_that_is_no_log_is_named(cli, repo):
    done = cli("import", "transcripts", repo.write("notes.jsonl", '{"a": 1}\n'), check=False)
    assert done.returncode == 1
    assert "notes.jsonl is not a Claude Code or Codex log" in done.stderr
