"""GitHub Copilot CLI."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_memory.integrations.client import Client, user_folder
from cortex_memory.integrations.hook.core import Hook, Lines
from cortex_memory.integrations.transcripts.lines import INSERTED, Header, Json, answered, called, said

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire

HOOKS = ".github/hooks/cortex.json"


class Copilot(Client):
    name, agent, title = "copilot", "copilot", "Copilot CLI"

    program = "copilot"
    traces: tuple[str, ...] = (".github/copilot",)
    approval = "trust this folder when it asks."

    def edits(self, wire: "Wire") -> list["Edit"]:
        server = wire.server(".mcp.json", "mcpServers", alwaysLoad=True)  # Claude Code's file
        return [server, *self.hook_edits(wire), *wire.skills(".agents/skills")]

    def hook_edits(self, wire: "Wire") -> list["Edit"]:
        """Names in PascalCase select Claude Code's shape of input."""
        command = wire.command("copilot")
        handler = {"type": "command", "command": f"{command} || exit 1", "timeout": 10}
        moments = ("SessionStart", "UserPromptSubmit", "PreCompact", "Stop", "SessionEnd")
        events: dict[str, list[Json]] = {moment: [handler] for moment in moments}
        events["PostToolUse"] = [handler | {"matcher": "Read|Edit|Write|Bash"}]
        # Any failure of this hook would refuse the call.
        events["PreToolUse"] = [handler | {"matcher": "cortex-.*", "command": f"{command} || true"}]
        return [wire.hooks(HOOKS, events, version=1), wire.ignore(HOOKS)]

    def obstacle(self, root: Path, cwd: Path) -> str:
        from cortex_memory.integrations.wiring.edits import read_settings

        trusted = read_settings(_home() / "config.json").get("trustedFolders", [])
        return "" if any(map(cwd.is_relative_to, trusted)) else "this folder is untrusted"

    # Its hooks use Claude Code's names, and its logs its own.
    read_tools: tuple[str, ...] = ("Read", "view")
    edit_tools: tuple[str, ...] = ("Edit", "Write", "edit", "create", "apply_patch")
    shell_tools: tuple[str, ...] = ("Bash", "bash")
    cortex_prefixes: tuple[str, ...] = ("cortex-",)
    path_key = "path"
    replacement_keys = ("old_str", "new_str")

    def lines(self, arguments: Json) -> list[Lines]:
        if not arguments.get("view_range"):
            return []
        first, last = map(int, arguments["view_range"])
        return [(first, last if last > 0 else 10**9)]  # -1 is the end

    # Hooks

    def log_of(self, event: Json) -> Path:
        """Only one event names it."""
        usual = _home() / "session-state" / str(event.get("session_id")) / "events.jsonl"
        return Path(event.get("transcript_path") or usual)

    def reply(self, hook: Hook, event: Json, warning: str | None) -> Json:
        """VS Code runs the same hooks. It reads what is nested, and Copilot CLI what is at the top."""
        output = super().reply(hook, event, warning)
        if hook.text:
            output["additionalContext"] = hook.text
        if hook.hold_on:
            held = {"decision": "block", "reason": hook.hold_on}
            output["hookSpecificOutput"] = {"hookEventName": event["hook_event_name"], **held}
        return output

    # Transcripts

    inserted_tags = (
        "skill-context",
        "system_notification",
        "system_reminder",
        "current_datetime",
        r"ide_\w+",
    )

    def log_paths(self) -> Iterable[Path]:
        folder = _home() / "session-state"
        return [*folder.glob("*/events.jsonl"), *folder.glob("*.jsonl")]

    def header(self, line: Json, path: Path) -> Header | None:
        if line["type"] != "session.start":
            return None
        context = line["data"].get("context") or {}
        return Header(line["data"]["sessionId"], context.get("cwd"), context.get("branch"))

    def messages(self, line: Json, memo: Json) -> Iterator[Json]:
        kind, key, data = line.get("type"), line.get("id"), line.get("data", {})
        if kind == "user.message":
            # A skill's text and a subagent's task name their source. `content` is without what the CLI adds.
            is_typed = data.get("source") in (None, "", "user") and not data.get("isAutopilotContinuation")
            yield said(key, "user", data["content"]) if is_typed else {"skipped": INSERTED}
        elif kind == "assistant.message":
            yield said(key, "assistant", data.get("content") or "")
        elif kind == "tool.execution_start":
            tool, arguments = data["toolName"], data.get("arguments") or {}
            paths = self.files(arguments) if tool in self.edit_tools else []
            yield called(key, data["toolCallId"], tool, arguments, paths)
        elif kind == "tool.execution_complete":
            content = (data.get("result") or {}).get("content") or (data.get("error") or {}).get("message")
            failed = not data.get("success", True) or (data.get("shellExecution") or {}).get("exitCode")
            yield answered(key, data["toolCallId"], content or "", failed)


def _home() -> Path:
    return user_folder("COPILOT_HOME", ".copilot")


CLIENT = Copilot()
