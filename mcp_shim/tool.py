"""A function as an MCP tool. Its first parameter is a `Call`."""

from dataclasses import dataclass

from mcp import types

from cortex_memory.client.tools import FunctionTool, Parameter

_CWD = Parameter(str, "Your working folder", required=False)


@dataclass(frozen=True)
class Tool(FunctionTool):
    destroys: bool = False  # it replaces or hides what someone else wrote

    @property
    def parameters(self) -> dict[str, Parameter]:
        # Every tool's words are in every prompt, and only a write from the wrong folder does harm.
        cwd = _CWD if self.writes else Parameter(str, "", required=False)
        return super().parameters | {"cwd": cwd}

    def describe(self) -> types.Tool:
        # Codex runs a write tool unattended only if it is marked as neither destructive nor open-world.
        writing = types.ToolAnnotations(destructive_hint=self.destroys, open_world_hint=False)
        return types.Tool(
            name=self.name,
            description=self.description,
            input_schema=self.schema,
            annotations=writing if self.writes else types.ToolAnnotations(read_only_hint=True),
        )
