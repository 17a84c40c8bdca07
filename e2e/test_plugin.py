from pathlib import Path

import pytest

from e2e.harness import agents

CHECKOUT = Path(__file__).parents[1]


@pytest.mark.parametrize("folder", [".", "cli/wiring/plugin"], ids=["marketplace", "plugin"])
def test_claude_code_accepts_the_manifest(machine, folder):
    validate = [agents.program("claude"), "plugin", "validate", "--strict", CHECKOUT / folder]
    assert "Validation passed" in machine.run(*validate, env=agents.CLAUDE_QUIET).stdout
