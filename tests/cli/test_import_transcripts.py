import json
import shutil

import zstandard

from cortex_memory.protocol.render.text import fenced
from tests.repos import Repo
from tests.transcripts import ClaudeLog, codex_log, opencode_database, real_log


def test_only_this_repositorys_logs_are_found_and_a_hit_leads_to_the_exact_messages(cli, repo, tmp_path):
    env = {"CLAUDE_CONFIG_DIR": str(tmp_path / "claude"), "CODEX_HOME": str(tmp_path / "codex")}
    env["HOME"] = str(tmp_path)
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
    assert "notes.jsonl is not a log in UTF-8" in done.stderr


def test_every_client_s_logs_are_found_and_the_rest_is_accounted_for(cli, cortex, repo, tmp_path):
    home = tmp_path / "ann"
    real_log("copilot", home / ".copilot/session-state", repo.path)
    real_log("gemini", home / ".gemini/tmp/shop/chats", repo.path)
    (home / ".gemini/tmp/shop/.project_root").write_text(str(repo.path))
    opencode_database(home / ".local/share/opencode", repo.path)
    old = real_log("codex", home / ".codex/sessions", repo.path)
    old.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(old.read_bytes()))
    old.write_text("not a log")
    (home / ".codex/sessions/cut.jsonl.zst").write_bytes(b"half a file")
    gone = real_log("claude-code", home / ".claude/projects/x", tmp_path / "removed-worktree")
    real_log("claude-code", home / ".claude/projects/y", Repo(tmp_path / "other").path)

    done = cli("import", "transcripts", "--once", env={"HOME": str(home), "XDG_DATA_HOME": ""})

    agents = sorted(session["agent"] for session in cortex.get("/sessions", dict)["sessions"])
    assert agents == ["codex", "copilot", "gemini", "opencode"]
    for cause in ("no longer exist", "other repositories", "no client's log", "cannot be read"):
        assert f"{cause}: 1\n" in done.stdout
    assert str(gone) in done.stderr
    assert "from 1 conversation" in cli("import", "transcripts", gone).stdout


def test_a_fork_stores_only_what_is_its_own(cli, cortex, tmp_path):
    shared = ["Why flush at midnight?", "Prices roll over."]
    codex_log(tmp_path / "z.jsonl", *shared, "Thanks", "Welcome.")
    codex_log(tmp_path / "b.jsonl", *shared, "Check the cache", "Fine.", "Thanks", forked_from_id="z")
    codex_log(tmp_path / "a.jsonl", *shared, "Check the cache", "Fine.", "And tax?", forked_from_id="b")
    for name in ("c", "d"):  # their parent's log is lost
        codex_log(
            tmp_path / f"{name}.jsonl", "Why cents?", "Floats drift.", f"Go {name}", forked_from_id="lost"
        )
    first = ClaudeLog(tmp_path / "first.jsonl", tmp_path)
    first.add("user", "Why retry?", requestSessionId=first.session)
    fork = ClaudeLog(shutil.copy(first.path, tmp_path / "fork.jsonl"), tmp_path, "fork")
    fork.path.write_text(
        fork.path.read_text().replace(f'"sessionId": "{first.session}', '"sessionId": "fork')
    )
    fork.add("user", "How often?")

    assert "repeats from its parent: 9\n" in cli("import", "transcripts", tmp_path).stdout
    assert "Imported 0 new" in cli("import", "transcripts", tmp_path).stdout
    titles = [memory.title for memory in cortex.memories(limit=50).memories]
    assert [title for title in set(titles) if titles.count(title) > 1] == ["Thanks"]  # which was typed twice
    assert len(titles) == 10
