"""One conversation's log: its messages from any position, in bounded memory, and what was left out."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from cortex_memory.integrations.client import Client
from cortex_memory.integrations.transcripts.lines import INSERTED, REPLAYED, Header, Json, inside
from cortex_memory.protocol import limits
from cortex_memory.protocol.redaction import clean, storable
from cortex_memory.protocol.render.text import unfenced

TOOL_BYTES = 32 * limits.KB
BATCH_MESSAGES = 500
BATCH_BYTES = 1 << 20

BROKEN = "lines that are broken or over 16 MB"
OWN = "calls to Cortex, and its answers"
BOOKKEEPING = "lines of the clients' bookkeeping"

_OWN_COMMAND = re.compile(
    r"(?:\\n|\b)cortex (?:search|show|why|brief|review|recent|ask|timeline|entities|commitments|conflicts"
    r"|links|export|check)\b"
)


class Log:
    def __init__(self, client: Client, path: Path, header: Header) -> None:
        self.client, self.path, self.header = client, path, header
        self.session, self.cwd, self.forked_from = header.session, header.cwd, header.parent
        self.branch = header.branch if _is_name(header.branch) else None
        self.parent: Log | None = None  # set it, and what this log repeats of that one is left out
        self.skipped: Counter[str] = Counter()  # by cause

    def find_parent(self) -> "Log | None":
        """The log that this one was forked from, among the client's."""
        if not self.forked_from:
            return None
        for path in self.client.log_paths():
            if self.forked_from in path.name and path != self.path:
                for header in self.client.headers(path):
                    return Log(self.client, path, header)
        return None

    def messages(self, trees: Sequence[Path], start: int = 0) -> Iterator[tuple[Json, int]]:
        """Each message, not yet redacted, with a position from which reading on loses nothing after it.

        Files are named from the top of the innermost of `trees` that holds them.
        """
        replay = self.parent._all(trees, 0) if self.parent and not start else None
        for message, position in self._all(trees, start):
            # A fork may copy only a part, so its messages need only come in the parent's order.
            if replay and any(_is_same(message, earlier) for earlier, _ in replay):
                self.skipped[REPLAYED] += 1
            else:
                replay = None
                yield message, position

    def batches(self, trees: Sequence[Path], start: int = 0) -> Iterator[Json]:
        """Redacted bodies for `POST /sessions/{id}/messages`."""
        batch: list[Json] = []
        size = position = 0
        for message, position in self.messages(trees, start):
            limit = TOOL_BYTES if "call_id" in message else limits.MEMORY_BYTES
            batch.append(message | {"text": _cut(message["text"], limit)})
            size += len(batch[-1]["text"])
            if len(batch) == BATCH_MESSAGES or size >= BATCH_BYTES:
                yield self._body(batch, position)
                batch, size = [], 0
        if batch:
            yield self._body(batch, position)

    def _body(self, messages: list[Json], position: int) -> Json:
        return {"messages": messages, "position": position, "agent": self.client.agent, "branch": self.branch}

    def _all(self, trees: Sequence[Path], start: int) -> Iterator[tuple[Json, int]]:
        """A position never lies between a call to Cortex and its result, which is known only by the call."""
        own_calls: set[str] = set()
        memo: Json = {}
        for line, end in self.client.rows(self.path, self.session, start):
            found = []
            memo["end"] = end
            for message in self._parsed(line, memo, trees):
                if message["role"] == "user":
                    own_calls.clear()
                # Cortex's answers are not stored again, or each conversation would copy the memory.
                is_own = message.pop("is_own", False) or self._asks_cortex(message)
                if is_own and "tool" in message:
                    own_calls.add(message["call_id"])
                    self.skipped[OWN] += 1
                elif is_own or message.get("call_id") in own_calls:
                    own_calls.discard(message["call_id"])
                    self.skipped[OWN] += 1
                elif message["text"].strip() or "call_id" in message:
                    found.append(message)
            # Only with its last message is a line done, so only that one moves the position on.
            for message in found[:-1]:
                yield message, start
            if not own_calls:
                start = end
            if found:
                yield found[-1], start

    def _parsed(self, line: Json | None, memo: Json, trees: Sequence[Path]) -> list[Json]:
        if line is None:
            self.skipped[BROKEN] += 1
            return []
        try:
            found = list(self.client.messages(line, memo))
            messages = [self._whole(message, line, trees) for message in found if "skipped" not in message]
        except (KeyError, TypeError, AttributeError, ValueError):  # the formats are internal, and change
            self.skipped[BROKEN] += 1
            return []
        self.skipped.update(message["skipped"] for message in found if "skipped" in message)
        if not found:
            self.skipped[BOOKKEEPING] += 1
        if _is_name(memo.get("branch")):
            self.branch = memo["branch"]
        return messages

    def _whole(self, message: Json, line: Json, trees: Sequence[Path]) -> Json:
        """As the daemon takes it. One that it would refuse would hold up its batch, so that raises here."""
        text = unfenced(message["text"])
        if message["role"] == "user":
            text = self.client.typed(text)
        if text != message["text"]:
            self.skipped[INSERTED] += 1
        at = message.get("at") or line.get("timestamp")
        if at:
            at = datetime.fromisoformat(at).isoformat()
        key = message["key"] or hashlib.sha256(json.dumps(line).encode()).hexdigest()[:32]
        paths = [path for file in message.get("paths", ()) if (path := self._relative(file, trees))][:200]
        names = [key, *paths, *(message[name] for name in ("tool", "call_id") if name in message)]
        if at and not "1900" <= at < "3000":
            raise ValueError("its time is out of range")
        if not all(map(_is_name, names)):
            raise ValueError("a name in it is empty or too long")
        if message["role"] not in ("user", "assistant", "tool"):
            raise ValueError("its role is unknown")
        return message | {"key": key, "text": text, "at": at or None, "paths": paths}

    def _relative(self, file: str, trees: Sequence[Path]) -> str:
        return min(filter(None, (inside(tree, self.cwd, file) for tree in trees)), key=len, default="")

    def _asks_cortex(self, message: Json) -> bool:
        if message.get("tool") in self.client.shell_tools:
            return bool(_OWN_COMMAND.search(message["text"][:500]))
        return bool(self.client.cortex_tool(message.get("tool", "")))


def _is_same(message: Json, other: Json) -> bool:
    """A copy may have a new id and a new time."""
    return all(message.get(name) == other.get(name) for name in ("role", "tool", "text"))


def _is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < limits.size(storable(value)) <= limits.NAME_BYTES


def _cut(text: str, limit: int) -> str:
    """Redacted before it is cut: half of a secret would no longer be recognised."""
    return limits.clip(
        clean(text[: limit + 8 * limits.KB]), limit - limits.KB, "\n[cut: the rest was not stored]"
    )
