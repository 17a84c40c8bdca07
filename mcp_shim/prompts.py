"""Prompts that a user picks in their client. Each brings the memory that it needs along."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp import types

from cortex_memory.mcp_shim.call import Call
from cortex_memory.mcp_shim.tools import core
from cortex_memory.protocol.render.text import fenced


@dataclass(frozen=True)
class Prompt:
    name: str
    description: str
    argument: str
    hint: str
    text: Callable[[Call, str], str]

    def describe(self) -> types.Prompt:
        argument = types.PromptArgument(name=self.argument, description=self.hint, required=True)
        return types.Prompt(name=self.name, description=self.description, arguments=[argument])


def _impact(call: Call, change: str) -> str:
    paths = [word for word in change.replace(",", " ").split() if "/" in word or "." in word.strip(".")]
    return (
        f"Analyse the impact of this planned change: {change}\n\n"
        "Say which recorded decisions it would go against, which known risks it meets, what was tried "
        "before, and which other code may need to change with it. "
        "Cite memory ids, and check them against the code.\n\n"
        + fenced(core.get_project_context(call, change, paths))
    )


def _left(call: Call, feature: str) -> str:
    return (
        f"Work out what is left to do for this feature: {feature}\n\n"
        "Compare the record below with the code, list the remaining steps in order, "
        "and call upsert_feature if the record is out of date.\n\n"
        + fenced(core.check_feature_exists(call, feature))
    )


PROMPTS = {
    prompt.name: prompt
    for prompt in (
        Prompt(
            "analyze-impact", "What a planned change may affect.", "change", "The change, or files", _impact
        ),
        Prompt("whats-left-for-feature", "What a feature still lacks.", "feature", "Its name or key", _left),
    )
}
