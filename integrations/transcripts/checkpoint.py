"""Where a conversation stands, read from its log: the goal, the files and the open work."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from cortex_memory.integrations.transcripts.lines import Json
from cortex_memory.integrations.transcripts.log import Log
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.redaction import clean, holds_credential, storable

TAIL_BYTES = 8 << 20  # of a long log, only this much can be read before a hook's deadline
MOST_FILES = 40


def checkpoint(log: Log, trees: Sequence[Path], only_work: bool, edited: Sequence[str] = ()) -> Json | None:
    """The body of an episode, redacted. With `only_work`, none if nothing was edited or left to do.

    `edited` are files that the log may not show, such as those that a shell command changed.
    """
    opening = (message for message, _ in islice(log.messages(trees), 20))
    goal = asked = next((message["text"] for message in opening if message["role"] == "user"), "")
    said = ""
    todo: dict[str, str] = {}
    edits: dict[str, list[str]] = {}
    for message, _ in log.messages(trees, log.client.tail(log.path, TAIL_BYTES)):
        if message["role"] == "user":
            asked = message["text"]
        elif "call_id" not in message:
            said = message["text"]
        elif message["paths"]:
            edits[message["call_id"]] = message["paths"]
        elif message.get("failed"):
            edits.pop(message["call_id"], None)
        else:
            with suppress(KeyError, TypeError, ValueError):  # a model's call need not fit the tool
                todo = log.client.open_work(todo, message)
    logged = [file for paths in reversed(edits.values()) for file in paths]
    files = list(dict.fromkeys([*logged, *edited]))
    if not goal or (only_work and not files and not todo):
        return None
    parts = {
        "Goal": _short(goal, 500) if _short(goal, 500) != _short(goal, 140) else "",
        "Open work": _short("; ".join(todo.values()), 600),
        "Last request": _short(asked, 300) if asked != goal else "",
        "Last said": _short(said, 500),
        "Edited, and not listed": f"{len(files) - MOST_FILES} more files" if len(files) > MOST_FILES else "",
    }
    return {
        "kind": "episode",
        "origin": "hook",
        "title": f"Checkpoint: {_short(goal, 140)}",
        "body": "\n".join(f"{name}: {text}" for name, text in parts.items() if text),
        "paths": [storable(file) for file in files[:MOST_FILES] if not holds_credential(file)],
        "at": datetime.now(UTC).isoformat(),
    }


def _short(text: str, limit: int) -> str:
    return clip(" ".join(clean(text[:20_000]).split()), limit)
