"""The real Codex, Copilot CLI, Gemini CLI and opencode, wired by `cortex init`."""

import json

import pytest

from e2e.harness import agents
from e2e.harness.model import Call, Script, text_of
from e2e.test_hooks import PATIENT, remember
from tests.client.guard.test_undoing import BROKEN, GUARD, GUARDED

pytestmark = pytest.mark.full

RULE = "Money is stored as integer cents"
WHY = "The gateway closes idle sockets."
RISK = "A retry may charge twice"


class Codex:
    def read(path):
        return Script("exec_command", {"cmd": f"cat {path}"})

    def delete(path, lines):
        removed = "".join(f"-{line}\n" for line in lines.splitlines())
        return Script(
            "apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n{removed}*** End Patch\n"
        )

    def shell(command):
        return Script("exec_command", {"cmd": command})

    def tool(name, **arguments):
        return Script(f"mcp__cortex__{name}", arguments)


class Copilot:
    tool = Call

    def read(path):
        return Call("view", path=path)

    def delete(path, lines):
        return Call("edit", path=path, old_str=lines, new_str="")

    def shell(command):
        return Call("bash", command=command, description="Run it")


class Gemini:
    tool = Call

    def read(path):
        return Call("read_file", file_path=path)

    def delete(path, lines):
        return Call("replace", file_path=path, old_string=lines, new_string="", instruction="Delete it")

    def shell(command):
        return Call("run_shell_command", command=command)


class Opencode(Copilot):
    def read(path):
        return Call("read", filePath=path)

    def delete(path, lines):
        return Call("edit", filePath=path, oldString=lines, newString="")


STEPS = {"codex": Codex, "copilot": Copilot, "gemini": Gemini, "opencode": Opencode}


@pytest.fixture
def repo(machine):
    repo = machine.repo()
    repo.commit("Start", {"net.py": BROKEN})
    repo.commit(f"Reconnect first\n\n{WHY}", {"net.py": GUARDED})
    return repo


def wire(machine, repo, client):
    """Gives a function that holds one conversation. Copilot CLI also finds Claude Code's hooks."""
    machine.cortex("init", repo.path, "--client", f"claude,{client}")
    machine.cortex("sync", cwd=repo.path)
    options = {"accepted": agents.codex_acceptance(machine, repo.path)} if client == "codex" else {}
    remember(machine, repo, {"kind": "decision", "title": RULE})

    def converse(prompt, steps=(), cwd=repo.path):
        return getattr(agents, client)(machine, cwd, prompt, steps, env=PATIENT, **options)

    return converse


def standing(machine, repo, client):
    checks = json.loads(machine.cortex("doctor", "--json", cwd=repo.path, check=False).stdout)["checks"]
    return next(check["found"] for check in checks if check["name"].lower().startswith(client))


@pytest.mark.parametrize("client", STEPS)
def test_memory_and_the_guard_arrive_unasked(machine, repo, client):
    converse, do = wire(machine, repo, client), STEPS[client]
    assert "never fired" in standing(machine, repo, client) or "untrusted" in standing(machine, repo, client)
    machine.cortex("import", "transcripts", cwd=repo.path)

    def read_a_risky_file(_):  # recorded after the briefing, so that only reading the file can bring it
        first = repo.git("rev-list", "--max-parents=0", "HEAD")
        machine.cortex("register", "--sha", first, "--risk", RISK, cwd=repo.path)
        return do.read(str(repo.path / "src/pay.py"))

    def commit(_):
        repo.commit("Tidy")  # Codex's sandbox keeps it out of .git
        return do.shell("git commit -m Tidy && false")

    undo = do.delete(str(repo.path / "net.py"), GUARD)
    search = do.tool("search_knowledge", query="cards")
    register = do.tool("register_change", what="Drop the check", why="It was slow")
    steps = [read_a_risky_file, undo, commit, search, register, "The haiku is still to be written."]
    work = converse("Write a haiku about autumn", steps)

    first, after_reading, after_undoing, after_committing = map(text_of, work.requests[:4])
    assert first.count(RULE) == 1
    assert "cortex-recall" in first
    assert (RISK in first, after_reading.count(RISK)) == (False, 1)
    assert (WHY in after_reading, after_undoing.count(WHY)) == (False, 1)
    assert after_committing.count(f"Commit {repo.head[:10]} has no recorded reason") == 1
    assert "Charge cards through the gateway" in work.result_of(search)
    assert standing(machine, repo, client) == "wired, and its hooks have fired"

    # The write, the checkpoint and the stored messages all belong to one conversation of this client.
    change = json.loads(machine.cortex("show", repo.head, "--json", cwd=repo.path).stdout)
    assert (change["why"], change["agent"]) == ("It was slow", client)
    checkpoint = machine.cortex("show", f"checkpoint:{change['session']}", cwd=repo.path).stdout
    for part in ("Write a haiku about autumn", "net.py", "The haiku is still to be written.", client):
        assert part in checkpoint
    machine.cortex("import", "transcripts", cwd=repo.path)
    messages = machine.cortex("show", f"@session/{change['session']}#m1-99", cwd=repo.path).stdout
    assert (messages.count(" user]"), messages.count(" tool error]")) == (1, 1)
    for recalled in (RULE, RISK, WHY, "Charge cards through the gateway", "Registered"):
        assert recalled not in messages


@pytest.mark.parametrize("client", ["codex", "copilot", "gemini"])
def test_an_undo_that_is_left_in_place_holds_the_turn_once(machine, repo, client):
    undo = STEPS[client].delete(str(repo.path / "net.py"), GUARD)
    work = wire(machine, repo, client)("Tidy up", [undo, "That is all.", "I meant it."])
    assert (len(work.requests), work.sent.count(WHY)) == (3, 2)
    machine.cortex("import", "transcripts", "--once", cwd=repo.path)
    hits = json.loads(machine.cortex("search", "I meant it", "--json", cwd=repo.path).stdout)["hits"]
    citation = next(hit["key"] for hit in hits if hit["key"].startswith("@session/"))
    messages = machine.cortex("show", citation, cwd=repo.path).stdout
    assert messages.startswith("[m1 user]\nTidy up\n")  # the reminder is no prompt of the user's
    assert WHY not in messages


@pytest.mark.parametrize("client", STEPS)
def test_a_new_worktree_gets_the_hooks(machine, repo, client):
    converse = wire(machine, repo, client)
    repo.git("worktree", "add", machine.top / "side")
    assert converse("Hello", cwd=machine.top / "side").sent.count(RULE) == 1


def test_codex_goes_on_from_claude_code_s_checkpoint(machine, repo):
    converse = wire(machine, repo, "codex")
    pay = str(repo.path / "src/pay.py")
    edit = Call("Edit", file_path=pay, old_string="...", new_string="pass")
    steps = [Call("Read", file_path=pay), edit, "Refunds are still to do."]
    agents.claude(machine, repo.path, "Make payments retry", steps, env=PATIENT)
    handover = converse("Go on").sent.partition("Where work on this branch stopped")[2][:600]
    for part in ("Make payments retry", "claude-code", "src/pay.py", "Refunds are still to do."):
        assert part in handover


def test_init_leaves_trust_to_the_user_and_doctor_says_so(machine, repo):
    machine.cortex("init", repo.path, "--client", "codex")
    remember(machine, repo, {"kind": "decision", "title": RULE})
    assert not (machine.home / ".codex").exists()
    assert standing(machine, repo, "codex").endswith("this folder is untrusted")
    assert RULE not in agents.codex(machine, repo.path, "Hello").sent
    assert standing(machine, repo, "codex").endswith("they are untrusted")


def test_copilot_gets_memory_through_claude_code_s_hooks_if_it_has_none_of_its_own(machine, wired):
    remember(machine, wired, {"kind": "decision", "title": RULE})
    assert agents.copilot(machine, wired.path, "Hello", env=PATIENT).sent.count(RULE) == 1
