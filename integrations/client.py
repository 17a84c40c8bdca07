"""What a client's module says about its client.

Most clients copy Claude Code's hooks, so those are the defaults here, and each module gives its differences.
Hooks load these modules: whatever else wiring needs comes in as an argument, or is imported late.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_memory.integrations.hook.core import Hook, Lines
from cortex_memory.integrations.hook.site import Site
from cortex_memory.integrations.transcripts.lines import Header, Json, Row, json_rows, patched, without_tags

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire

_READ_LINES = 2000  # that a read gives if only its first line is named
_HEAD_LINES = 200  # of a log, among which one says whose it is


class Client:
    name: str  # in `cortex init --client NAME` and `cortex hook NAME`
    agent: str  # in what it writes
    title: str

    # Wiring

    program: str
    traces: tuple[str, ...]  # what it leaves in a repository
    approval = ""  # the step that only the user may take

    def edits(self, wire: "Wire") -> list["Edit"]:
        """Its server entry first."""
        raise NotImplementedError

    def obstacle(self, root: Path, cwd: Path) -> str:
        """Why it would not run the hooks if it were started in `cwd`, as far as its own files tell."""
        return ""

    # Tools, by the names that its hooks and its logs use

    read_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...] = ()
    shell_tools: tuple[str, ...] = ()
    cortex_prefixes: tuple[str, ...] = ()  # of the names of Cortex's tools
    path_key = "file_path"
    folder_key = ""  # of the folder that a command runs in
    replacement_keys = ("old_string", "new_string")

    def cortex_tool(self, tool: str) -> str:
        """The name that Cortex has for a tool. Empty if it is not one of Cortex's."""
        for prefix in self.cortex_prefixes:
            if tool.startswith(prefix):
                return tool.removeprefix(prefix)
        return ""

    def files(self, arguments: Json | str) -> list[str]:
        """The files that a call reads or changes. It names one, or else is a patch."""
        if isinstance(arguments, str):
            return patched(arguments)
        if path := arguments.get(self.path_key):
            return [str(path)]
        return [file for value in arguments.values() if isinstance(value, str) for file in patched(value)]

    def lines(self, arguments: Json) -> list[Lines]:
        """The lines that a call reads, or none for all."""
        if not arguments.get("offset") and not arguments.get("limit"):
            return []
        first = max(int(arguments.get("offset") or 1), 1)
        return [(first, first + int(arguments.get("limit") or _READ_LINES) - 1)]

    def before(self, event: Json, now: bytes) -> bytes | None:
        """The file before an edit, or None if the event does not tell."""
        arguments = event["tool_input"]
        if not isinstance(arguments, dict):
            return None
        text = now.replace(b"\r\n", b"\n")
        for edit in reversed(arguments.get("edits") or [arguments]):
            old, new = (_as_bytes(edit.get(key) or "") for key in self.replacement_keys)
            if not new and old.endswith(b"\n"):
                text = old + text  # whole lines were deleted. Where they stood does not matter here
            elif new and (text.count(new) == 1 or edit.get("replace_all")):
                text = text.replace(new, old)
            else:
                return None
        return text

    # Hooks

    events: dict[str, str] = {}  # Claude Code's names for the events that this client names otherwise

    def open_hook(self, event: Json) -> Hook | None:
        """None in a folder with no project."""
        if not (site := Site.find(event.get("cwd") or ".")):
            return None
        return Hook(site, self, event.get("session_id"), event.get("agent_id"), self.log_of(event))

    def log_of(self, event: Json) -> Path:
        return Path(event.get("transcript_path") or "")

    def handle(self, hook: Hook, event: Json) -> None:
        match self.events.get(event["hook_event_name"], event["hook_event_name"]):
            case "SessionStart":
                hook.start(compacted=event.get("source") in ("compact", "clear"))
            case "SubagentStart":
                hook.start_subagent(event.get("agent_type"))
            case "UserPromptSubmit":
                hook.prompt(self.typed(event["prompt"]))
            case "PreToolUse":
                self.before_tool(hook, event)
            case "PostToolUse" | "PostToolUseFailure":
                self._after_tool(hook, event)
            case "Stop":
                hook.stop(was_held=bool(event.get("stop_hook_active")))
            case "PreCompact":
                hook.checkpoint()
            case "SessionEnd":
                hook.end()

    def before_tool(self, hook: Hook, event: Json) -> None:
        """It answers nothing, and so neither allows nor refuses the call."""
        if tool := self.cortex_tool(event["tool_name"]):
            hook.announce(tool, event["tool_input"], event.get("cwd") or ".", event.get("tool_use_id"))

    def _after_tool(self, hook: Hook, event: Json) -> None:
        tool, arguments, cwd = event["tool_name"], event["tool_input"], event.get("cwd") or "."
        if tool in self.shell_tools:
            hook.shell(arguments["command"], str(Path(cwd, arguments.get(self.folder_key) or "")))
        elif tool in self.read_tools:
            hook.read({path: self.lines(arguments) for path in hook.locate(cwd, self.files(arguments))})
        elif tool in self.edit_tools and (paths := hook.locate(cwd, self.files(arguments))):
            hook.edit(paths, partial(self.before, event) if len(paths) == 1 else None)

    def reply(self, hook: Hook, event: Json, warning: str | None) -> Json:
        output: Json = {}
        if hook.text:
            name = event["hook_event_name"]
            output["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": hook.text}
        if hook.hold_on:
            output |= {"decision": "block", "reason": hook.hold_on}
        if warning and event["hook_event_name"] != "SessionEnd":
            output["systemMessage"] = warning
        return output

    # Transcripts

    inserted_tags: tuple[str, ...] = ()  # around what the client files under the user's name
    todo_tool = ("", "", "")  # its name, the argument that lists the items, and the field with an item's text

    def log_paths(self) -> Iterable[Path]:
        """This user's logs, of every project."""
        return ()

    def headers(self, path: Path) -> list[Header]:
        """The conversations in a file. None if it is not one of this client's logs."""
        for line, _ in islice(self.rows(path, "", 0), _HEAD_LINES):
            with suppress(KeyError, TypeError, AttributeError):
                if line and (header := self.header(line, path)):
                    return [header]
        return []

    def header(self, line: Json, path: Path) -> Header | None:
        return None

    def rows(self, path: Path, session: str, start: int) -> Iterator[Row]:
        """A conversation's lines from a position on."""
        return json_rows(path, start)

    def tail(self, path: Path, size: int) -> int:
        """The position from which about `size` bytes are left."""
        return max(0, path.stat().st_size - size)

    def messages(self, line: Json, memo: Json) -> Iterable[Json]:
        """Of one line. `memo` is the reader's own, and lasts from one line to the next."""
        return ()

    def typed(self, text: str) -> str:
        """What a person wrote of a message that is filed under their name."""
        return without_tags(text, self.inserted_tags)

    def open_work(self, todo: dict[str, str], message: Json) -> dict[str, str]:
        """The unfinished to-do items after a tool's call or result."""
        tool, items, field = self.todo_tool
        if message.get("tool") != tool:
            return todo
        listed = json.loads(message["text"])[items]
        left = [str(item[field]) for item in listed if item["status"] not in ("completed", "cancelled")]
        return {text: text for text in left}


def user_folder(variable: str, default: str) -> Path:
    """Where a client keeps this user's files."""
    return Path(os.environ.get(variable) or Path.home() / default)


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="replace").replace(b"\r\n", b"\n")
