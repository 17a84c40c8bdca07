"""VS Code's own agent. It reads Copilot CLI's file of hooks, and writes its logs in that format."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_memory.integrations.copilot import Copilot
from cortex_memory.integrations.hook.core import Hook, Lines
from cortex_memory.integrations.transcripts.lines import Json

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire


class VSCode(Copilot):
    name, agent, title = "vscode", "vscode", "VS Code"

    program, traces = "code", (".vscode",)
    approval = "trust the workspace and the cortex server when it asks."

    def edits(self, wire: "Wire") -> list["Edit"]:
        return [wire.server(".vscode/mcp.json", "servers", type="stdio"), *self.hook_edits(wire)]

    def obstacle(self, root: Path, cwd: Path) -> str:
        return ""

    read_tools = ("read_file",)
    edit_tools = (
        *("create_file", "replace_string_in_file", "multi_replace_string_in_file"),
        *("insert_edit_into_file", "edit_notebook_file", "apply_patch"),
    )
    shell_tools = ("run_in_terminal",)
    cortex_prefixes = ("mcp_cortex_",)
    path_key = "filePath"
    replacement_keys = ("oldString", "newString")

    def files(self, arguments: Json | str) -> list[str]:
        if isinstance(arguments, dict) and "replacements" in arguments:
            return list(dict.fromkeys(each["filePath"] for each in arguments["replacements"]))
        return super().files(arguments)

    def lines(self, arguments: Json) -> list[Lines]:
        if "startLine" in arguments and "endLine" in arguments:
            return [(int(arguments["startLine"]), int(arguments["endLine"]))]
        return []

    def handle(self, hook: Hook, event: Json) -> None:
        super().handle(hook, event)
        if event["hook_event_name"] == "Stop":  # it never says that a conversation has ended
            hook.checkpoint(only_work=True)

    todo_tool = ("manage_todo_list", "todoList", "title")

    def log_paths(self) -> Iterable[Path]:
        """They do not say where they took place, so only hooks read them."""
        return ()


CLIENT = VSCode()
