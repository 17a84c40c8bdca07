import json
import subprocess
import sys

BROKEN = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "check.py": "from calc import add\nassert add(2, 2) == 4\n",
}
CHECK = f"{sys.executable} -B check.py"
ALLOW = ["--allow", CHECK, "--allow", "git commit"]


def test_it_fixes_a_failing_test_across_a_kill_and_registers_the_commit(cli, script, repo, cortex):
    repo.commit("Start", BROKEN)
    repo.git("config", "user.name", "Test")
    repo.git("config", "user.email", "test@example.com")
    cortex.write("decision", title="Arithmetic stays in integers")
    script.steps.extend(
        [("shell", {"command": CHECK}), ("read", {"path": "calc.py"}), lambda _: first.kill()]
    )
    command = [sys.executable, "-m", "cortex_memory.cli", "agent", "-p", "Make check.py pass", *ALLOW]
    with subprocess.Popen(command, cwd=repo.path) as first:
        assert first.wait() < 0
    assert "Arithmetic stays in integers" in script.requests[0]["messages"][0]["content"]

    script.steps.extend(
        [
            ("edit", {"path": "calc.py", "old": "a - b", "new": "a + b"}),
            ("shell", {"command": CHECK}),
            ("shell", {"command": "git commit -qam 'Add, not subtract'", "why": "The sign was wrong"}),
            "Fixed.",
        ]
    )
    turn = json.loads(cli("agent", "--resume", "-p", "Go on", "--json", *ALLOW).stdout)
    assert (turn["answer"], turn["ended"], turn["files"]) == ("Fixed.", "answered", ["calc.py"])
    assert "AssertionError" in script.results[0] and "a - b" in script.results[1]
    assert script.results[3] == "Exit 0."
    change = cortex.memory(repo.head)
    assert (change.what, change.why, change.session) == (
        "Add, not subtract",
        "The sign was wrong",
        turn["session"],
    )


def test_headless_refuses_what_is_not_listed(cli, script, repo):
    commands = [
        "touch a",
        "echo hi; touch b",
        "echo $(touch c)",
        "echo > d",
        'echo "`touch e`"',
        "echo\ntouch f",
    ]
    script.steps.extend(("shell", {"command": command}) for command in [*commands, "echo 'a; b'"])
    cli("agent", "-p", "Try", "--allow", "echo")
    assert all("not allowed" in result for result in script.results[:-1])
    assert script.results[-1] == "a; b\nExit 0."
    assert repo.git("status", "--porcelain") == ""


def test_an_edit_that_misses_shows_the_user_the_nearest_lines_too(cli, script, repo):
    repo.commit("Start", BROKEN)
    script.steps.append(("edit", {"path": "calc.py", "old": "return a * b", "new": "return a + b"}))
    assert "return a - b" in cli("agent", "-p", "Fix it").stderr


def test_the_prompt_asks_before_each_command_and_undoes_after_a_resume(cli, script, repo):
    repo.commit("Start")
    script.steps.extend([("shell", {"command": "touch no"}), ("shell", {"command": "touch yes"}), "Made it."])
    assert "Made it." in cli("agent", input="Make files\nn\ny\n/exit\n").stdout
    assert repo.git("status", "--porcelain") == "?? yes"
    assert "Restored: yes." in cli("agent", "--resume", input="/undo\n").stdout
    assert repo.git("status", "--porcelain") == ""


def test_learn_proposes_the_users_rules_and_an_accepted_one_starts_the_next_conversation(cli, script):
    rule = "Always run the linter before a commit."
    script.steps.append("Never trust an assistant's own rules.")
    cli("agent", "-p", f"Never mind the docs for now. {rule}")
    [proposal] = json.loads(cli("learn", "--json").stdout)["memories"]
    assert (proposal["title"], "@session/" in proposal["body"]) == (rule, True)
    cli("reflect", "--accept", proposal["id"])
    assert "No note" in cli("learn").stdout
    cli("agent", "-p", "Hello")
    assert f"{proposal['key']}: {rule}" in script.requests[-1]["messages"][0]["content"]
