from pathlib import Path

import pytest

from e2e.harness import agents
from e2e.harness.model import Call

CHECKOUT = Path(__file__).parents[1]


@pytest.mark.parametrize("folder", [".", "integrations/plugin"], ids=["marketplace", "plugin"])
def test_claude_code_accepts_the_manifest(machine, folder):
    validate = [agents.program("claude"), "plugin", "validate", "--strict", CHECKOUT / folder]
    assert "Validation passed" in machine.run(*validate, env=agents.CLAUDE_QUIET).stdout


def test_the_installed_plugin_brings_the_tools_and_the_skills(machine):
    repo = machine.repo()
    machine.cortex("init", repo.path, "--client", "none")
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.home / ".local/bin/cortex").symlink_to(machine.program)
    for step in (["marketplace", "add", CHECKOUT], ["install", "cortex@cortex"]):
        machine.run(agents.program("claude"), "plugin", *step, env=agents.CLAUDE_QUIET)

    search = Call("search_knowledge", query="cards")
    conversation = agents.claude(machine, repo.path, "Look around", [search], env=machine.settings)

    assert "Charge cards through the gateway" in conversation.result_of(search)
    assert "cortex:cortex-recall" in conversation.sent
