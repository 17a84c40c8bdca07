"""Claude Code."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_memory.integrations.client import Client, user_folder
from cortex_memory.integrations.hook.core import Hook
from cortex_memory.integrations.transcripts.lines import (
    INSERTED,
    UNSPOKEN,
    Header,
    Json,
    answered,
    called,
    said,
)

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire


class Claude(Client):
    name, agent, title = "claude", "claude-code", "Claude Code"

    program, traces = "claude", (".claude",)
    approval = "approve the cortex server when it asks."

    def edits(self, wire: "Wire") -> list["Edit"]:
        events = wire.plugin_hooks()
        for groups in events.values():
            for group in groups:
                for handler in group["hooks"]:
                    handler["command"] = wire.command()
        # Unlike settings.json, the local settings also load in a subfolder, and in every worktree.
        settings = ".claude/settings.local.json"
        return [
            wire.server(".mcp.json", "mcpServers", alwaysLoad=True),
            wire.hooks(settings, events),
            wire.ignore(settings),
            *wire.skills(".claude/skills"),
        ]

    read_tools = ("Read",)
    edit_tools = ("Edit", "Write", "MultiEdit", "NotebookEdit")
    shell_tools = ("Bash",)
    cortex_prefixes = ("mcp__cortex__", "mcp__plugin_cortex_cortex__")

    def files(self, arguments: Json | str) -> list[str]:
        if isinstance(arguments, dict) and "notebook_path" in arguments:
            return [str(arguments["notebook_path"])]
        return super().files(arguments)

    def before(self, event: Json, now: bytes) -> bytes | None:
        response = event.get("tool_response")
        if isinstance(response, dict) and isinstance(original := response.get("originalFile"), str):
            return original.encode(errors="replace")
        return super().before(event, now)

    # Hooks

    # A turn that fails at the usage limit is when people go on in another client.
    events = {"StopFailure": "PreCompact"}

    def before_tool(self, hook: Hook, event: Json) -> None:
        """`init` wires it for Cortex's tools only. Hooks that were wired by hand may come here for all."""
        tool, arguments = event["tool_name"], event["tool_input"]
        if tool in self.shell_tools:
            hook.before_shell(arguments["command"])
        elif tool in (*self.read_tools, *self.edit_tools):
            paths = hook.locate(event.get("cwd") or ".", self.files(arguments))
            if tool in self.read_tools:
                hook.read({path: self.lines(arguments) for path in paths})
            elif paths:
                hook.edit(paths, lambda now: now)
        else:
            super().before_tool(hook, event)

    # Transcripts

    inserted_tags = (r"ide_\w+", "system-reminder", "task-notification", "user-prompt-submit-hook")
    todo_tool = ("TodoWrite", "todos", "content")

    def log_paths(self) -> Iterator[Path]:
        return _projects().rglob("*.jsonl")

    def headers(self, path: Path) -> list[Header]:
        """A fork's lines are copies under a new session id. Only some of them name the old one."""
        found = super().headers(path)
        for header in found:
            for line, _ in islice(self.rows(path, "", 0), 50):
                if line and (parent := _forked_from(line)):
                    header.parent = parent
                    break
        return found

    def header(self, line: Json, path: Path) -> Header | None:
        if line["type"] not in ("user", "assistant"):
            return None
        subagent = f".{line['agentId']}" if line.get("isSidechain") and "agentId" in line else ""
        return Header(f"{line['sessionId']}{subagent}", line.get("cwd"))

    def messages(self, line: Json, memo: Json) -> Iterator[Json]:
        role = line.get("type")
        if role == "attachment" and line["attachment"]["type"] == "queued_command":
            # Typed while the agent worked. Background tasks report through the same queue.
            queued = line["attachment"]
            role, content = "user", queued["prompt"]
            is_inserted = queued.get("commandMode", "prompt") != "prompt" or queued.get("isMeta")
        elif role in ("user", "assistant"):
            content = line["message"]["content"]
            is_inserted = line.get("isMeta") or line.get("isCompactSummary")
        else:
            return
        if is_inserted:
            yield {"skipped": INSERTED}
            return
        memo["branch"] = line.get("gitBranch")
        blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for index, block in enumerate(blocks):
            key = f"{line['uuid']}/{index}"
            if block["type"] == "text":
                yield said(key, role, block["text"])
            elif block["type"] == "tool_use":
                paths = self.files(block["input"]) if block["name"] in self.edit_tools else []
                yield called(key, block["id"], block["name"], block["input"], paths)
            elif block["type"] == "tool_result":
                yield answered(key, block["tool_use_id"], block.get("content", ""), block.get("is_error"))
            else:
                yield {"skipped": UNSPOKEN}

    def typed(self, text: str) -> str:
        """A slash command counts if it was given words."""
        text = super().typed(text)
        if text.startswith("<command-"):
            words = [part for part in re.findall(r"<command-(?:name|args)>([^<]*)", text) if part.strip()]
            return " ".join(words) if len(words) > 1 else ""
        untyped = ("<local-command-", "<bash-stdout>", "<task-notification>", "[Request interrupted")
        return "" if text.startswith(untyped) else text

    def open_work(self, todo: dict[str, str], message: Json) -> dict[str, str]:
        """It writes the whole list, or creates and updates one task at a time."""
        if created := re.match(r"Task #(\w+) created successfully: (.+)", message["text"]):
            return todo | {created[1]: created[2]}
        if message.get("tool") == "TaskUpdate":
            call = json.loads(message["text"])
            if call["status"] in ("completed", "deleted"):
                return {id: text for id, text in todo.items() if id != str(call["taskId"])}
        return super().open_work(todo, message)


def _forked_from(line: Json) -> str:
    origin = line.get("forkedFrom")
    if isinstance(origin, dict) and origin.get("sessionId"):
        return str(origin["sessionId"])
    return str(line.get("requestSessionId") or "")


def memory_folder(main_work_tree: Path) -> Path:
    return _projects() / re.sub(r"[^A-Za-z0-9]", "-", str(main_work_tree)) / "memory"


def _projects() -> Path:
    return user_folder("CLAUDE_CONFIG_DIR", ".claude") / "projects"


CLIENT = Claude()
