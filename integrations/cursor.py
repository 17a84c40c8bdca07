"""Cursor."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_memory.integrations.client import Client
from cortex_memory.integrations.hook.core import Hook
from cortex_memory.integrations.hook.site import Site
from cortex_memory.integrations.transcripts.lines import Header, Json, called, said

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire

HOOKS = ".cursor/hooks.json"


class Cursor(Client):
    name, agent, title = "cursor", "cursor", "Cursor"

    program, traces = "cursor", (".cursor",)
    approval = "trust the workspace. Then enable cortex in its MCP settings."

    def edits(self, wire: "Wire") -> list["Edit"]:
        # No hook runs before a tool: there, Cursor expects to be told whether the call is allowed.
        handler = {"command": f"{wire.command('cursor')} || exit 1", "timeout": 10}
        events: dict[str, list[Json]] = {event: [handler] for event in self.events}
        events["postToolUse"] = [handler | {"matcher": "Read|Write|Shell"}]
        events["postToolUseFailure"] = [handler | {"matcher": "Shell"}]
        server = wire.server(".cursor/mcp.json", "mcpServers", type="stdio")
        return [server, wire.hooks(HOOKS, events, version=1), wire.ignore(HOOKS)]

    read_tools = ("Read",)
    edit_tools = ("Write", "StrReplace")
    shell_tools = ("Shell",)
    folder_key = "working_directory"

    def files(self, arguments: Json | str) -> list[str]:
        if isinstance(arguments, dict) and "path" in arguments:
            return [str(arguments["path"])]
        return super().files(arguments)

    # Hooks

    events = {
        "sessionStart": "SessionStart",
        "beforeSubmitPrompt": "UserPromptSubmit",
        "postToolUse": "PostToolUse",
        "postToolUseFailure": "PostToolUseFailure",
        "preCompact": "PreCompact",
        "stop": "Stop",
        "sessionEnd": "SessionEnd",
    }

    def open_hook(self, event: Json) -> Hook | None:
        for folder in filter(None, [event.get("cwd"), *event.get("workspace_roots", ["."])]):
            if site := Site.find(folder):
                event["cwd"] = folder
                return Hook(site, self, event.get("conversation_id"), None, self.log_of(event))
        return None

    def handle(self, hook: Hook, event: Json) -> None:
        name = event["hook_event_name"]
        # A turn that the user broke off is not taken up again.
        is_over = event.get("loop_count") or event.get("status") in ("aborted", "error")
        super().handle(hook, event | {"stop_hook_active": is_over})
        # Only the start and a tool that has worked can add context, so the rest waits for such a tool.
        if name in ("beforeSubmitPrompt", "postToolUseFailure"):
            hook.postpone()
        elif name == "postToolUse":
            hook.say_postponed()
        elif name == "stop":  # a conversation ends only when its tab is closed
            hook.checkpoint(only_work=True)

    def reply(self, hook: Hook, event: Json, warning: str | None) -> Json:
        if event["hook_event_name"] == "beforeSubmitPrompt":
            return {"continue": True}
        if hook.hold_on:
            return {"followup_message": hook.hold_on}
        return {"additional_context": hook.text} if hook.text else {}

    # Transcripts. They have no ids, times, folders or results, so only hooks read them.

    todo_tool = ("TodoWrite", "todos", "content")

    def header(self, line: Json, path: Path) -> Header | None:
        return Header(path.stem, "") if line["role"] == "user" and line["message"]["content"] else None

    def messages(self, line: Json, memo: Json) -> Iterator[Json]:
        if line.get("role") not in ("user", "assistant"):
            return
        for index, block in enumerate(line["message"]["content"]):
            key = f"{memo['end']}/{index}"
            if block["type"] == "text":
                yield said(key, line["role"], block["text"])
            elif block["type"] == "tool_use":
                paths = self.files(block["input"]) if block["name"] in self.edit_tools else []
                yield called(key, key, block["name"], block["input"], paths)

    def typed(self, text: str) -> str:
        """In a log, the prompt stands in a tag of its own, among what the editor attached."""
        if "<user_query>" not in text:
            return text
        return text.rpartition("<user_query>")[2].partition("</user_query>")[0].strip()


CLIENT = Cursor()
