"""Claude Code's hook events as moments of a conversation, and the reply that it expects."""

from functools import partial
from typing import Any

from cortex_memory.integrations.hook.core import Hook, Lines
from cortex_memory.integrations.hook.site import Site
from cortex_memory.integrations.transcripts.formats import EDIT_TOOLS, file_of, inside

Json = dict[str, Any]
_READ_LINES = 2000  # that the Read tool gives if only an offset is named


def open_hook(event: Json) -> Hook | None:
    """None in a folder with no project."""
    if not (site := Site.find(event.get("cwd") or ".")):
        return None
    return Hook(
        site, "claude-code", event.get("session_id"), event.get("agent_id"), event.get("transcript_path")
    )


def handle(hook: Hook, event: Json) -> None:
    match event["hook_event_name"]:
        case "SessionStart":
            hook.start(compacted=event.get("source") in ("compact", "clear"))
        case "SubagentStart":
            hook.start_subagent(event.get("agent_type"))
        case "UserPromptSubmit":
            hook.prompt(event["prompt"])
        case "PreToolUse" | "PostToolUse" | "PostToolUseFailure":
            _tool(hook, event)
        case "Stop":
            hook.stop(was_held=bool(event.get("stop_hook_active")))
        case "PreCompact":
            hook.checkpoint()
        case "SessionEnd":
            hook.end()


def reply(hook: Hook, event: Json, warning: str | None) -> Json:
    output: Json = {}
    if text := "\n".join(filter(None, hook.texts)):
        output["hookSpecificOutput"] = {"hookEventName": event["hook_event_name"], "additionalContext": text}
    if hook.hold_on:
        output |= {"decision": "block", "reason": hook.hold_on}
    if warning and event["hook_event_name"] != "SessionEnd":
        output["systemMessage"] = warning
    return output


def _tool(hook: Hook, event: Json) -> None:
    tool, arguments, cwd = event["tool_name"], event["tool_input"], event.get("cwd", "")
    has_run = event["hook_event_name"] != "PreToolUse"
    if tool == "Bash":
        from cortex_memory.integrations.hook import shell

        if has_run:
            hook.shell(arguments["command"], cwd)
        elif shell.commits(arguments["command"]):
            hook.before_commit()
    elif tool in ("Read", *EDIT_TOOLS) and (path := inside(hook.site.root, cwd, file_of(arguments))):
        if tool == "Read":
            hook.read({path: _lines(arguments)})
        else:
            hook.edit([path], partial(_before, event) if has_run else lambda now: now)


def _lines(arguments: Json) -> list[Lines]:
    if not arguments.get("offset") and not arguments.get("limit"):
        return []
    first = max(int(arguments.get("offset") or 1), 1)
    return [(first, first + int(arguments.get("limit") or _READ_LINES) - 1)]


def _before(event: Json, now: bytes) -> bytes | None:
    """The file before the edit, or None if the event does not tell."""
    response, arguments = event.get("tool_response"), event["tool_input"]
    if isinstance(response, dict) and isinstance(original := response.get("originalFile"), str):
        return original.encode(errors="replace")
    text = now.replace(b"\r\n", b"\n")
    for edit in reversed(arguments.get("edits") or [arguments]):
        old, new = (edit.get(name, "").encode(errors="replace") for name in ("old_string", "new_string"))
        old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
        if not new and old.endswith(b"\n"):
            text = old + text  # whole lines were deleted. Where they stood does not matter here
        elif new and (text.count(new) == 1 or edit.get("replace_all")):
            text = text.replace(new, old)
        else:
            return None
    return text
