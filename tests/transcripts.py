"""Logs for tests.

Those in LOGS were written by the clients that e2e/harness/agents.py names, against a scripted model. Long
strings and repeated bookkeeping lines were cut, and the repository moved to /srv/shop.
"""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

LOGS = Path(__file__).parent / "integrations/transcripts/logs"


def real_log(name, folder, cwd):
    """A copy of a recorded log, as if its conversation had taken place in `cwd`."""
    text = (LOGS / f"{name}.jsonl").read_text(encoding="utf-8").replace("/srv/shop", str(cwd))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.jsonl").write_text(text, encoding="utf-8")
    return folder / f"{name}.jsonl"


def opencode_database(folder, cwd):
    """The recorded rows, in a database with the columns that Cortex reads."""
    rows = real_log("opencode-rows", folder, cwd).read_text().splitlines()
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        for row in map(json.loads, rows):
            table = row.pop("table")
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
            values = [json.dumps(value) if isinstance(value, dict) else value for value in row.values()]
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
    return folder / "opencode.db"


def open_log(path):
    """The first conversation in a file, whichever client wrote it."""
    from cortex_memory import integrations  # tests/released loads this file beside code that lacks it
    from cortex_memory.integrations.transcripts.log import Log

    for client in integrations.load_all():
        for header in client.headers(path):
            return Log(client, path, header)
    raise AssertionError(f"{path} is no log")


def write_lines(path, *lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def codex_log(path, *turns, **meta):
    """`turns` are a prompt, its answer, the next prompt, and so on. Their time differs from file to file."""
    lines = [{"type": "session_meta", "payload": {"id": path.stem, "cwd": str(path.parent), **meta}}]
    for n, text in enumerate(turns):
        item = {"type": "message", "role": ("user", "assistant")[n % 2], "content": [{"text": text}]}
        lines.append({"type": "response_item", "timestamp": datetime.now(UTC).isoformat(), "payload": item})
    return write_lines(path, *lines)


class ClaudeLog:
    """Writes a log in Claude Code's format."""

    def __init__(self, path, cwd, session=None):
        self.path, self.cwd, self.session = path, cwd, session or str(uuid.uuid4())

    def add(self, role, content, **fields):
        line = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": str(self.cwd)}
        line |= {"timestamp": "2026-03-01T10:00:00.000Z", "message": {"role": role, "content": content}}
        line |= fields
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line, ensure_ascii=False) + "\n")

    def turn(self, prompt, answer):
        self.add("user", prompt)
        self.add("assistant", [{"type": "text", "text": answer}])

    def call(self, tool, result="ok", **arguments):
        """With `result=None` the call is left open, for `result()`."""
        self.call_id = uuid.uuid4().hex
        self.add("assistant", [{"type": "tool_use", "id": self.call_id, "name": tool, "input": arguments}])
        if result is not None:
            self.result(result)

    def result(self, text):
        self.add("user", [{"type": "tool_result", "tool_use_id": self.call_id, "content": text}])
