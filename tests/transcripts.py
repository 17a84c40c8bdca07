"""Logs for tests.

Those in LOGS were written by Claude Code 2.1.358 and Codex 0.177.3 against a scripted
model. Long strings and repeated bookkeeping lines were cut, and the repository moved to /srv/shop.
"""

import json
import uuid
from pathlib import Path

LOGS = Path(__file__).parent / "integrations/transcripts/logs"


def real_log(name, folder, cwd):
    """A copy of a recorded log, as if its conversation had taken place in `cwd`."""
    text = (LOGS / f"{name}.jsonl").read_text(encoding="utf-8").replace("/srv/shop", str(cwd))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.jsonl").write_text(text, encoding="utf-8")
    return folder / f"{name}.jsonl"


class ClaudeLog:
    """Writes a log in Claude Code's format."""

    def __init__(self, path, cwd, session=None):
        self.path, self.cwd, self.session = path, cwd, session or str(uuid.uuid4())

    def add(self, role, content):
        line = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": str(self.cwd)}
        line |= {"timestamp": "2026-03-01T10:00:00.000Z", "message": {"role": role, "content": content}}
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
