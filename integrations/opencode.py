"""opencode. It has no command hooks: opencode.js runs inside it, and sends events as Claude Code does."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cortex_memory.integrations.client import Client, user_folder
from cortex_memory.integrations.hook.core import Hook
from cortex_memory.integrations.transcripts.lines import (
    INSERTED,
    REPLAYED,
    UNSPOKEN,
    Header,
    Json,
    Row,
    answered,
    called,
    said,
)

if TYPE_CHECKING:
    from cortex_memory.integrations.wiring.edits import Edit
    from cortex_memory.integrations.wiring.wire import Wire

PLUGIN = ".opencode/plugins/cortex.js"
_PARTS = """
    SELECT part.id, part.data, message.data, message.time_created, message.time_created < session.time_created
    FROM part JOIN message ON message.id = part.message_id JOIN session ON session.id = message.session_id
    WHERE part.session_id = ? AND message.time_created >= ?
    ORDER BY message.time_created, message.id, part.id
"""


class Opencode(Client):
    name, agent, title = "opencode", "opencode", "opencode"

    program, traces = "opencode", (".opencode", "opencode.json", "opencode.jsonc")

    def edits(self, wire: "Wire") -> list["Edit"]:
        config = "opencode.jsonc" if (wire.site.root / "opencode.jsonc").exists() else "opencode.json"
        entry: Json = {"type": "local", "command": [wire.launch.program, "mcp"], "args": None}
        script = Path(__file__).with_suffix(".js").read_text("utf-8")
        return [
            wire.server(config, "mcp", variables="environment", **entry),
            wire.script(PLUGIN, script.replace('"cortex"', json.dumps(wire.launch.program), 1)),
            wire.ignore(PLUGIN),
            *wire.skills(".claude/skills"),
        ]

    read_tools = ("read",)
    edit_tools = ("edit", "write", "multiedit", "apply_patch")
    shell_tools = ("bash",)
    cortex_prefixes = ("cortex_",)
    path_key = "filePath"
    folder_key = "workdir"
    replacement_keys = ("oldString", "newString")

    # Hooks

    def log_of(self, event: Json) -> Path:
        return _data() / "opencode.db"

    def handle(self, hook: Hook, event: Json) -> None:
        if event["hook_event_name"] == "Stop":
            hook.stop(was_held=True)  # the turn is over, and nothing more would reach the model
            hook.checkpoint(only_work=True)
        else:
            super().handle(hook, event)

    # Transcripts: one database holds them all. A position is a message's time, in milliseconds.

    inserted_tags = ("system-reminder",)
    todo_tool = ("todowrite", "todos", "content")

    def log_paths(self) -> Iterator[Path]:
        return _data().glob("opencode*.db")

    def headers(self, path: Path) -> list[Header]:
        if path.suffix != ".db":
            return []
        return [
            Header(*row) for row in _query(path, "SELECT id, directory FROM session ORDER BY time_created")
        ]

    def rows(self, path: Path, session: str, start: int) -> Iterator[Row]:
        for key, part, message, at, is_copy in _query(path, _PARTS, session, start):
            line = None
            with suppress(ValueError, TypeError, OverflowError):
                stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at / 1000))
                line = {"id": key, "part": json.loads(part), "message": json.loads(message)}
                line |= {"timestamp": stamp, "is_copy": is_copy}
            yield line, at

    def tail(self, path: Path, size: int) -> int:
        return 0

    def messages(self, line: Json, memo: Json) -> Iterator[Json]:
        key, part, message = line["id"], line["part"], line["message"]
        is_summary = message.get("summary") is True
        if part["type"] in ("reasoning", "file"):
            yield {"skipped": UNSPOKEN}
        elif part["type"] in ("text", "tool") and line["is_copy"]:  # it is older than its conversation
            yield {"skipped": REPLAYED}
        elif part["type"] == "text" and (part.get("synthetic") or is_summary):
            yield {"skipped": INSERTED}
        elif part["type"] == "text":
            yield said(key, message["role"], part["text"])
        elif part["type"] == "tool" and part["state"]["status"] in ("completed", "error"):
            state = part["state"]
            paths = self.files(state["input"]) if part["tool"] in self.edit_tools else []
            yield called(key, part["callID"], part["tool"], state["input"], paths)
            failed = state["status"] == "error" or (state.get("metadata") or {}).get("exit")
            yield answered(
                f"{key}/result", part["callID"], state.get("output") or state.get("error", ""), failed
            )


def _query(path: Path, sql: str, *values: object) -> Iterator[Any]:
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            yield from database.execute(sql, values)
    except sqlite3.Error as error:
        raise OSError(f"it is not opencode's database as Cortex knows it ({error})") from None


def _data() -> Path:
    return user_folder("XDG_DATA_HOME", ".local/share") / "opencode"


CLIENT = Opencode()
