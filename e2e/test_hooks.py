"""The real Claude Code, wired by `cortex init`: what reaches the model without its asking."""

import json
import re
import socket

from e2e.harness.agents import claude
from e2e.harness.model import Call, text_of

PATIENT = {"CORTEX_HOOK_SECONDS": "9"}  # the machine that runs this may be busy
FENCE = "<cortex-memory>"


def remember(machine, repo, *memories):
    file = machine.top / "memories.jsonl"
    file.write_text("\n".join(map(json.dumps, memories)))
    machine.cortex("import", "jsonl", file, cwd=repo.path)


def test_memory_arrives_by_itself_and_outlives_compaction(machine, wired):
    pay = str(wired.path / "src/pay.py")
    remember(machine, wired, {"kind": "decision", "title": "Money is stored as integer cents"})
    machine.cortex("import", "transcripts", cwd=wired.path)

    def register_a_risk(_):  # after the briefing, so that only reading the file can bring it
        change = {"kind": "change", "repository": "shop", "sha": wired.head, "what": "Charge cards"}
        remember(machine, wired, change | {"files": ["src/pay.py"], "risks": ["A retry may charge twice"]})
        return Call("Read", file_path=pay)

    steps = [
        register_a_risk,
        Call("Edit", file_path=pay, old_string="...", new_string="pass"),
        Call("Bash", command="git commit -qam Tidy"),
        "The haiku is still to be written.",
    ]
    work = claude(machine, wired.path, "Write a haiku about autumn", steps, env=PATIENT)
    first, after_reading = map(text_of, work.requests[:2])
    assert "Money is stored as integer cents" in first
    assert first.count(FENCE) == 1  # the briefing, and nothing for the unrelated prompt
    assert "A retry may charge twice" in after_reading
    assert work.sent.count("A retry may charge twice") == 1
    assert work.sent.count(f"Commit {wired.head[:10]} has no recorded reason") == 1

    claude(machine, wired.path, "/compact", ["A summary."], flags=["--continue"], env=PATIENT)
    remember(machine, wired, {"kind": "knowledge", "title": "Refunds settle after three days"})
    later = claude(machine, wired.path, "When do refunds settle?", flags=["--continue"], env=PATIENT)
    checkpoint = later.sent.partition("Checkpoint of this conversation")[2].partition("##")[0]
    for part in ("Write a haiku about autumn", "src/pay.py", "The haiku is still to be written."):
        assert part in checkpoint
    assert "Refunds settle after three days" in later.sent

    hits = json.loads(machine.cortex("search", "haiku", "--json", cwd=wired.path).stdout)["hits"]
    [citation] = [hit["key"] for hit in hits if hit["key"].startswith("@session/")]
    messages = machine.cortex("show", citation, cwd=wired.path).stdout
    assert messages.startswith("[m1 user]\nWrite a haiku about autumn\n")
    assert "charge twice" not in messages


def test_an_agent_that_undoes_a_fix_is_given_its_reason(machine, wired):
    why = "The gateway bills an empty card the last amount that it saw."
    check = "    if not card:\n        raise ValueError(card)\n"
    wired.commit("Charge", {"src/pay.py": "def charge(card):\n    return post(card)\n"})
    fix = wired.commit(
        f"Refuse empty cards\n\n{why}", {"src/pay.py": f"def charge(card):\n{check}    return post(card)\n"}
    )
    machine.cortex("sync", cwd=wired.path)
    pay = str(wired.path / "src/pay.py")

    steps = [
        Call("Read", file_path=pay),
        Call("Edit", file_path=pay, old_string=check, new_string=""),
        "It is simpler now.",
        Call("Bash", command="git checkout -- src/pay.py"),  # only a held turn gets this far
        "I have put the check back.",
    ]
    work = claude(machine, wired.path, "Tidy up", steps, env=PATIENT)
    _, after_reading, after_editing, after_stopping, last = map(text_of, work.requests)
    assert why not in after_reading
    assert f"src/pay.py:2 undoes-fix: {fix[:10]}" in after_editing
    assert (after_editing.count(why), "Still unanswered" in after_editing) == (1, False)
    assert "Still unanswered" in after_stopping
    assert last.count(why) == after_stopping.count(why)

    # A second conversation undoes it with the shell, and settles the finding with its reason.
    def explain(request):
        [id] = set(re.findall(r"supersedes=(m_\w+)", text_of(request)))
        return Call("add_decision", title="The gateway now refuses empty cards itself", supersedes=id)

    steps = [Call("Bash", command="git checkout HEAD~1 -- src/pay.py"), explain, "Done."]
    assert "Still unanswered" not in claude(machine, wired.path, "Tidy up", steps, env=PATIENT).sent
    [raised] = json.loads(machine.cortex("stats", "--json", cwd=wired.path).stdout)["findings"]
    assert raised["outcomes"] == {"taken-back": 1, "explained": 1}


def test_the_conversation_goes_on_when_the_daemon_hangs_or_is_down(machine, wired):
    steps = [Call("Read", file_path=str(wired.path / "src/pay.py")), "All is well."]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {"CORTEX_SERVER": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        hanging = claude(machine, wired.path, "Read the code", steps, ["--strict-mcp-config"], env)
    down = claude(machine, wired.path, "Read the code", steps, ["--strict-mcp-config"], env)
    for conversation in (hanging, down):
        assert "def charge" in conversation.sent
        assert FENCE not in conversation.sent
        assert conversation.output.strip() == "All is well."


def test_reasons_go_to_the_worktree_that_the_agent_entered_and_no_permission_is_granted(machine, wired):
    main = wired.commit("Use Cortex")
    machine.cortex("register", "--why", "Memory helps", cwd=wired.path)
    steps = [
        Call("EnterWorktree", name="side"),
        Call("Bash", command="git commit --allow-empty -m Side"),
        Call("register_change", what="Retry charges", why="The gateway drops calls"),
    ]
    allowed = ["EnterWorktree", "Bash(git *)", "mcp__cortex__register_change"]
    note = Call("add_knowledge", title="Never allowed")
    work = claude(machine, wired.path, "Retry", [*steps, note], env=PATIENT, allowed=allowed)

    def shown(sha):
        return json.loads(machine.cortex("show", sha, "--json", cwd=wired.path).stdout)

    assert shown(main)["why"] == "Memory helps"
    side = shown(wired.git("rev-parse", "worktree-side"))
    [log] = machine.home.glob(".claude/projects/*/*.jsonl")
    assert (side["why"], side["branch"], side["session"]) == (
        "The gateway drops calls",
        "worktree-side",
        log.stem,
    )
    assert "permission" in work.result_of(note)


def test_a_new_worktree_has_the_tools_and_runs_each_hook_once(machine, wired):
    remember(machine, wired, {"kind": "decision", "title": "Money is stored as integer cents"})
    wired.git("worktree", "add", machine.top / "side")
    search = Call("search_knowledge", query="cards")
    work = claude(machine, machine.top / "side", "Look around", [search], env=PATIENT)
    assert work.sent.count("Money is stored as integer cents") == 1
    assert "Charge cards through the gateway" in work.result_of(search)
    wired.git("worktree", "remove", machine.top / "side")  # which an untracked file would stop
