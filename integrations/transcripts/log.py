"""One log file: whose it is, and its messages from any position, in bounded memory."""

import hashlib
import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from cortex_memory.integrations.transcripts import formats
from cortex_memory.integrations.transcripts.formats import Json
from cortex_memory.protocol import limits
from cortex_memory.protocol.redaction import clean, storable
from cortex_memory.protocol.render.text import unfenced

LINE_BYTES = 16 << 20
TOOL_BYTES = 32 * limits.KB
BATCH_MESSAGES = 500
BATCH_BYTES = 1 << 20
_HEAD_LINES = 200
_OWN_TOOL = re.compile(r"mcp__(?:plugin_\w+_)?cortex__")
_OWN_COMMAND = re.compile(
    r"(?:\\n|\b)cortex (?:search|show|why|brief|review|recent|ask|timeline|entities|commitments|conflicts"
    r"|links|export)\b"
)


class Log:
    """`session` is empty if the file is not a conversation's log."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.session = self.agent = self.cwd = ""
        self.branch: str | None = None
        self.unreadable = 0  # lines that were broken or too long
        for _, (line, _) in zip(range(_HEAD_LINES), self._lines(0), strict=False):
            if self._recognise(line):
                break
        self.unreadable = 0

    def _recognise(self, line: Json) -> bool:
        if line.get("type") == "session_meta" and isinstance(meta := line.get("payload"), dict):
            self.agent, self.session, self.cwd = "codex", str(meta.get("id", "")), str(meta.get("cwd", ""))
            self.branch = meta["git"].get("branch") if isinstance(meta.get("git"), dict) else None
        elif line.get("type") in ("user", "assistant") and "sessionId" in line:
            self.agent, self.cwd = "claude-code", str(line.get("cwd", ""))
            subagent = f".{line['agentId']}" if line.get("isSidechain") and "agentId" in line else ""
            self.session = f"{line['sessionId']}{subagent}"
        return bool(self.agent)

    def messages(self, root: Path, start: int = 0) -> Iterator[tuple[Json, int]]:
        """Each message, not yet redacted, with a position from which reading on loses nothing after it.

        That position never lies between a call to Cortex and its result, which is known only by the call.
        """
        own_calls: set[str] = set()
        for line, end in self._lines(start):
            found = []
            for message in self._parsed(line, root):
                if message["role"] == "user":
                    own_calls.clear()
                if _asks_cortex(message):
                    own_calls.add(message["call_id"])
                elif message.get("call_id") in own_calls:
                    own_calls.remove(message["call_id"])
                elif message["text"].strip() or "call_id" in message:
                    found.append(message)
            yield from ((message, start) for message in found[:-1])
            start = start if own_calls else end
            yield from ((message, start) for message in found[-1:])

    def batches(self, root: Path, start: int = 0) -> Iterator[Json]:
        """Redacted bodies for `POST /sessions/{id}/messages`."""
        batch: list[Json] = []
        size = position = 0
        for message, position in self.messages(root, start):
            is_speech = "call_id" not in message
            batch.append(
                message | {"text": _cut(message["text"], limits.MEMORY_BYTES if is_speech else TOOL_BYTES)}
            )
            size += len(batch[-1]["text"])
            if len(batch) == BATCH_MESSAGES or size >= BATCH_BYTES:
                yield self._body(batch, position)
                batch, size = [], 0
        if batch:
            yield self._body(batch, position)

    def _body(self, messages: list[Json], position: int) -> Json:
        return {"messages": messages, "position": position, "agent": self.agent, "branch": self.branch}

    def _parsed(self, line: Json, root: Path) -> list[Json]:
        try:
            found = list((formats.codex if self.agent == "codex" else formats.claude)(line))
            at = (
                datetime.fromisoformat(line["timestamp"]).isoformat()
                if found and "timestamp" in line
                else None
            )
            for message in found:
                message |= {"text": unfenced(message["text"]), "at": at}
                message["paths"] = [
                    *filter(None, (formats.inside(root, self.cwd, p) for p in message.get("paths", ())))
                ]
                if "key" not in message:
                    message["key"] = hashlib.sha256(json.dumps(line).encode()).hexdigest()[:32]
                _check(message)
        except (KeyError, TypeError, AttributeError, ValueError):  # the formats are internal, and change
            self.unreadable += 1
            return []
        self.branch = next(filter(_is_name, (line.get("gitBranch"), self.branch)), None)
        return found

    def _lines(self, start: int) -> Iterator[tuple[Json, int]]:
        """Each JSON object and where it ends. A last line that is still being written is left for later."""
        with self.path.open("rb") as file:
            file.seek(start if start <= self.path.stat().st_size else 0)
            while raw := file.readline(LINE_BYTES):
                try:
                    line = json.loads(raw) if raw.strip() else None
                except (ValueError, RecursionError):
                    while raw and not raw.endswith(b"\n"):
                        raw = file.readline(LINE_BYTES)
                    self.unreadable += bool(raw)
                    continue
                if isinstance(line, dict):
                    yield line, file.tell()


def _check(message: Json) -> None:
    """One message that the daemon would refuse must not hold up its batch, and the log behind it."""
    names = [message[name] for name in ("key", "tool", "call_id") if name in message]
    is_dated = not message["at"] or "1900" <= message["at"] < "3000"
    if not (is_dated and isinstance(message["text"], str) and all(map(_is_name, names + message["paths"]))):
        raise ValueError("not a message")


def _is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < limits.size(storable(value)) <= limits.NAME_BYTES


def _asks_cortex(message: Json) -> bool:
    """Cortex's answers are not stored again, or each conversation would copy the memory."""
    if "tool" not in message:
        return False
    is_shell = message["tool"] in ("Bash", "exec_command", "shell", "shell_command")
    return bool(_OWN_TOOL.match(message["tool"]) or (is_shell and _OWN_COMMAND.search(message["text"][:500])))


def _cut(text: str, limit: int) -> str:
    """Redacted before it is cut: half of a secret would no longer be recognised."""
    return limits.clip(
        clean(text[: limit + 8 * limits.KB]), limit - limits.KB, "\n[cut: the rest was not stored]"
    )
