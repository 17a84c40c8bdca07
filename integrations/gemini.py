"""Gemini CLI."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_memory.client.git.head import text_of
from cortex_memory.integrations.client import Client, user_folder
from cortex_memory.integrations.hook.core import Lines
from cortex_memory.integrations.transcripts.lines import (
    LINE_BYTES,
    UNSPOKEN,
    Header,
    Json,
    Row,
    answered,
    as_text,
    called,
    said,
    without_tags,
)

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire

_TYPED_IN_MID_TURN = r"(?s)User (?:steering update|hints):\n<user_input>\n(.*?)\n</user_input>"


class Gemini(Client):
    name, agent, title = "gemini", "gemini", "Gemini CLI"

    program, traces = "gemini", (".gemini",)
    approval = "trust this folder when it asks. In a subfolder it loads neither tools nor hooks."

    def edits(self, wire: "Wire") -> list["Edit"]:
        # Any status above 1 would block the prompt. The timeout is in milliseconds.
        command = f"{wire.command('gemini')} || exit 1"
        handler = {"name": "cortex", "type": "command", "command": command, "timeout": 10_000}
        # PreCompress is left out: it fires before every request, with or without a compaction.
        moments = ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd")
        events: dict[str, list[Json]] = {moment: [{"hooks": [handler]}] for moment in moments}
        events["BeforeTool"] = [{"matcher": "mcp_cortex_.*", "hooks": [handler]}]
        tools = "|".join([*self.read_tools, *self.edit_tools, *self.shell_tools])
        events["AfterTool"] = [{"matcher": f"^({tools})$", "hooks": [handler]}]
        settings = ".gemini/settings.json"
        return [
            wire.server(settings, "mcpServers"),
            wire.hooks(settings, events),
            *wire.skills(".agents/skills"),
        ]

    def obstacle(self, root: Path, cwd: Path) -> str:
        from cortex_memory.integrations.wiring.edits import read_settings

        if cwd != root:
            return f"it loads neither them nor the tools in a subfolder, so start it in {root}"
        security = read_settings(_home() / "settings.json").get("security", {})
        if security.get("folderTrust", {}).get("enabled") is False:
            return ""
        levels = {}
        for folder, level in read_settings(_home() / "trustedFolders.json").items():
            levels[Path(folder).parent if level == "TRUST_PARENT" else Path(folder)] = level
        nearest = next((levels[folder] for folder in (root, *root.parents) if folder in levels), "")
        return "" if nearest.startswith("TRUST") else "this folder is untrusted"

    read_tools = ("read_file",)
    edit_tools = ("replace", "write_file")
    shell_tools = ("run_shell_command",)
    cortex_prefixes = ("mcp_cortex_",)
    folder_key = "dir_path"

    def lines(self, arguments: Json) -> list[Lines]:
        if arguments.get("start_line") or arguments.get("end_line"):
            return [(int(arguments.get("start_line") or 1), int(arguments.get("end_line") or 10**9))]
        return super().lines(arguments)

    def before(self, event: Json, now: bytes) -> bytes | None:
        shown = (event.get("tool_response") or {}).get("returnDisplay")
        if isinstance(shown, dict) and isinstance(original := shown.get("originalContent"), str):
            return original.encode(errors="replace")
        return super().before(event, now)

    events = {
        "BeforeAgent": "UserPromptSubmit",
        "BeforeTool": "PreToolUse",
        "AfterTool": "PostToolUse",
        "AfterAgent": "Stop",
    }

    # Transcripts

    inserted_tags = ("session_context", "hook_context", "state_snapshot")
    todo_tool = ("write_todos", "todos", "description")

    def log_paths(self) -> Iterator[Path]:
        return (_home() / "tmp").glob("*/chats/**/*.json*")

    def header(self, line: Json, path: Path) -> Header | None:
        if "projectHash" not in line:
            return None
        marks = (folder / ".project_root" for folder in path.absolute().parents[:3])
        return Header(line["sessionId"], next(filter(None, map(text_of, marks)), ""))

    def rows(self, path: Path, session: str, start: int) -> Iterator[Row]:
        """Older versions wrote a conversation as one JSON object."""
        if path.suffix != ".json":
            yield from super().rows(path, session, start)
            return
        with path.open("rb") as file:
            try:
                whole = json.loads(file.read(4 * LINE_BYTES))
            except (ValueError, RecursionError):
                whole = None
        yield whole if isinstance(whole, dict) else None, 0

    def messages(self, line: Json, memo: Json) -> Iterator[Json]:
        """A message is written again each time that it gains something, and all are after a compaction."""
        seen = memo.setdefault("seen", set())
        for record in line.get("$set", line).get("messages", [line]):
            for message in self._record(record):
                key = message.get("key") or record["id"]
                if key not in seen:
                    seen.add(key)
                    yield message | {"at": record.get("timestamp")}

    def _record(self, record: Json) -> Iterator[Json]:
        if record.get("type") not in ("user", "gemini"):
            return
        content = record.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        if text := "".join(part.get("text", "") for part in parts if not part.get("thought")):
            yield said(record["id"], "user" if record["type"] == "user" else "assistant", text)
        if record.get("thoughts") or any("inlineData" in part for part in parts):
            yield {"key": f"{record['id']}/unspoken", "skipped": UNSPOKEN}
        for call in record.get("toolCalls") or ():
            if call.get("status") not in ("success", "error", "cancelled"):
                continue
            paths = self.files(call["args"]) if call["name"] in self.edit_tools else []
            yield called(call["id"], call["id"], call["name"], call["args"], paths)
            output = without_tags(_output(call.get("result") or []), ["hook_context"])
            has_failed = call["name"] in self.shell_tools and re.search(r"(?m)^Exit Code: [1-9]", output)
            yield answered(
                f"{call['id']}/result", call["id"], output, call["status"] != "success" or has_failed
            )

    def typed(self, text: str) -> str:
        if hints := re.findall(_TYPED_IN_MID_TURN, text):
            return "\n".join(hints)
        text = super().typed(text).partition("\n--- Content from referenced files ---")[0]
        editor = ("Here is the user's editor context", "Here is a summary of changes in the user's editor")
        if text.startswith(editor):  # a sentence and a block of JSON
            return text.partition("\n```json\n")[2].partition("\n```")[2].strip()
        return "" if text.startswith("System: ") else text


def _output(result: list[Json]) -> str:
    responses = [part["functionResponse"]["response"] for part in result if "functionResponse" in part]
    return "\n".join(as_text(each.get("output") or each.get("error") or "") for each in responses)


def _home() -> Path:
    return user_folder("GEMINI_CLI_HOME", "") / ".gemini"


CLIENT = Gemini()
