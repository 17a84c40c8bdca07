"""Codex. Most of its models work in code mode: one `exec` tool, whose JavaScript calls the others."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_memory.integrations.client import Client, user_folder
from cortex_memory.integrations.transcripts.lines import (
    INSERTED,
    UNSPOKEN,
    Header,
    Json,
    answered,
    as_text,
    called,
    patched,
    said,
)

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire

HOOKS = ".codex/hooks.json"


class Codex(Client):
    name, agent, title = "codex", "codex", "Codex"

    program, traces = "codex", (".codex",)
    approval = "trust this folder when it asks. Then accept Cortex's hooks in /hooks."

    def edits(self, wire: "Wire") -> list["Edit"]:
        handler = {"type": "command", "command": f"{wire.command('codex')} || exit 1", "timeout": 10}
        moments = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreCompact", "Stop")
        events: dict[str, list[Json]] = {moment: [{"hooks": [handler]}] for moment in moments}
        events["PreToolUse"] = [{"matcher": "mcp__cortex__.*", "hooks": [handler]}]
        events["PostToolUse"] = [{"matcher": "Bash|apply_patch", "hooks": [handler]}]
        events["SessionEnd"] = [{"hooks": [handler | {"timeout": 3}]}]  # more prints a warning at each start
        # Codex waits one second for an optional server, less than the shim takes to load. It refuses to
        # start without a required one, so an entry that teammates may share stays optional, and a busy
        # machine gets longer than the usual 30 seconds.
        patience = {"startup_timeout_sec": 120}
        return [
            wire.server(
                ".codex/config.toml", "mcp_servers", presets=patience, required=not wire.launch.portable
            ),
            wire.hooks(HOOKS, events),
            wire.ignore(HOOKS),
            *wire.skills(".agents/skills"),
        ]

    def obstacle(self, root: Path, cwd: Path) -> str:
        from cortex_memory.client.git.checkout import work_trees
        from cortex_memory.integrations.wiring.edits import read_settings

        main = work_trees(root)[0]  # a worktree has the trust and the hooks of the main one
        config = read_settings(_home() / "config.toml")
        projects = config.get("projects", {})
        if not any(projects.get(str(top), {}).get("trust_level") == "trusted" for top in (cwd, root, main)):
            return "this folder is untrusted"
        # Each is known as FILE:EVENT:GROUP:INDEX.
        states = config.get("hooks", {}).get("state", {})
        ours = [state for key, state in states.items() if key.startswith(f"{main / HOOKS}:")]
        if not any(state.get("trusted_hash") and state.get("enabled", True) for state in ours):
            return "they are untrusted"
        return ""

    edit_tools = ("apply_patch",)
    shell_tools = ("Bash", "exec", "exec_command", "shell", "shell_command")
    cortex_prefixes = ("mcp__cortex__",)

    # Transcripts

    inserted_tags = (
        *("environment_context", "user_instructions", "INSTRUCTIONS", "skill", "recommended_plugins"),
        *("turn_aborted", "user_shell_command", "user_action", "subagent_notification", "hook_prompt"),
        *("codex_internal_context", "goal_context", "in-app-browser-context", r"ide_\w+"),
    )
    todo_tool = ("update_plan", "plan", "step")

    def log_paths(self) -> Iterator[Path]:
        for folder in ("sessions", "archived_sessions"):
            yield from (_home() / folder).rglob("*.jsonl*")

    def header(self, line: Json, path: Path) -> Header | None:
        if line["type"] != "session_meta":
            return None
        meta = line["payload"]
        header = Header(meta["id"], meta.get("cwd"), (meta.get("git") or {}).get("branch"))
        if not meta.get("history_base"):  # with that, it points at its parent's log and copies nothing
            header.parent = str(meta.get("forked_from_id") or "")
        return header

    def messages(self, line: Json, memo: Json) -> Iterator[Json]:
        """Reads what the model was sent. The events repeat that, and tell what a script did."""
        if line.get("type") == "event_msg" and "script" in memo and "item" in line["payload"]:
            yield from _inside_script(line["payload"]["item"], memo["script"])
        if line.get("type") != "response_item":
            return
        item = line["payload"]
        kind, key = item["type"], item.get("id")
        if kind == "message" and item["role"] == "user":
            yield from self._prompt(item)
        elif kind == "message" and item["role"] == "assistant":
            yield said(
                key, "assistant", "\n".join(part["text"] for part in item["content"] if "text" in part)
            )
        elif kind == "message":
            yield {"skipped": INSERTED}
        elif kind == "reasoning":
            yield {"skipped": UNSPOKEN}
        elif kind in ("function_call", "custom_tool_call"):
            text = item.get("arguments") or item.get("input") or ""
            tool = "__".join(filter(None, (item.get("namespace"), item["name"])))
            call = called(key, item["call_id"], tool, text, patched(text))
            if item["name"] in ("exec", "wait"):  # `wait` gives the rest of a slow script's output
                memo["script"] = {}
                call["is_own"] = bool(re.search(r"\btools(?:\.|\[.)mcp__cortex__", text))
            yield call
        elif kind in ("function_call_output", "custom_tool_call_output"):
            script, text = memo.pop("script", {}), as_text(item["output"])
            failure = re.search(
                r'^Script failed|(?:exited with code |Exit code: |"exit_code": ?)[1-9]', text[:200]
            )
            result = answered(key, item["call_id"], text, failure or script.get("failed"))
            yield result | {"is_own": script.get("is_own", False)}

    def _prompt(self, item: Json) -> Iterator[Json]:
        """Newer versions say where each part came from."""
        kinds = (item.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds") or []
        texts = []
        for index, part in enumerate(item["content"]):
            kind = kinds[index] if len(kinds) == len(item["content"]) else "unknown"
            if "text" not in part or re.fullmatch(r"</?image\b[^<>]*>", part["text"]):
                yield {"skipped": UNSPOKEN}
            elif kind.startswith(("user.", "unknown")) and self.typed(part["text"]):
                texts.append(part["text"])
            else:
                yield {"skipped": INSERTED}
        yield said(item.get("id"), "user", "\n".join(texts))

    def typed(self, text: str) -> str:
        """The editor and the desktop app put open tabs, selections and attachments before a heading."""
        text = super().typed(text)
        if text.lstrip().startswith("# AGENTS.md instructions"):
            return ""
        if text.lstrip().startswith("#"):
            text = re.split(r"(?im)^#{1,3} My request(?: for Codex)?:\s*", text)[-1]
        return "" if text.lstrip().startswith("# Context from my IDE setup:") else text


def _inside_script(item: Json, script: Json) -> Iterator[Json]:
    if item.get("type") == "McpToolCall" and item.get("server") == "cortex":
        script["is_own"] = True
    elif item.get("status") == "failed":
        script["failed"] = True
    elif item.get("type") == "FileChange" and item.get("status") == "completed":
        # A call of its own, since the files stay changed if a later step of the script fails.
        yield called(item["id"], item["id"], "apply_patch", item.get("stdout") or "", list(item["changes"]))


def _home() -> Path:
    return user_folder("CODEX_HOME", ".codex")


CLIENT = Codex()
