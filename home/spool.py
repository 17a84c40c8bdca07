"""Writes that wait for a daemon. Each carries a request id, so delivering one twice stores it once."""

import json
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cortex_memory.home.folders import write_private
from cortex_memory.home.tokens import server_label
from cortex_memory.protocol.errors import Conflict, CortexError, Invalid, NotFound, TooLarge, Unavailable

# Sends a body to one of the project's routes, and gives the reply's JSON.
Post = Callable[[str, dict[str, Any]], Any]


class Spool:
    """One project's writes for one server, oldest first."""

    def __init__(self, home: Path, server: str, project: str) -> None:
        self.folder = home / "spool" / server_label(server) / project

    def put(self, route: str, body: dict[str, Any], written_ns: int | None = None) -> None:
        """Keep a body, which must be redacted already, for a later POST to `route`.

        The file's name says when it was written, by this machine's clock.
        """
        name = f"{written_ns or time.time_ns():020}-{os.urandom(4).hex()}.json"
        try:
            write_private(self.folder / name, json.dumps({"route": route, "body": body}))
        except OSError as error:
            raise Unavailable(
                f"Not saved: Cortex cannot be reached, and {self.folder} cannot be written "
                f"({error.strerror}). Mend that, or set another CORTEX_HOME, and send it again."
            ) from None

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.json"))

    def drain(self, post: Post) -> None:
        """Deliver in order. A write that the daemon refuses is set aside as *.refused, with the reason."""
        if not (waiting := self.waiting()):
            return
        lead = _lead_of_daemon(post)
        for path in waiting:
            try:
                text = path.read_text(encoding="utf-8", errors="replace")
            except FileNotFoundError:  # another client has just delivered it
                continue
            try:
                post(*_dated(text, written=int(path.name.partition("-")[0]) / 1e9 + lead))
            except (Invalid, TooLarge, NotFound, Conflict, ValueError) as error:
                write_private(path.with_suffix(".refused"), f"{text}\n{error}\n")
            except CortexError as error:
                if error.code != CortexError.code:
                    raise
                continue  # the daemon failed on this one. It waits, and holds up no other
            path.unlink(missing_ok=True)


def _lead_of_daemon(post: Post) -> float:
    """By how many seconds the daemon's clock is ahead of this machine's."""
    asked = time.time()
    theirs: float = post("/clock", {})["now"]
    answered = time.time()
    if asked <= theirs <= answered:
        return 0
    return theirs - answered  # the least that it can be, so that no write seems newer than it is


def _dated(text: str, written: float) -> tuple[str, dict[str, Any]]:
    """A file's route and body, with the time by which the daemon tells that it has been overtaken."""
    try:
        entry = json.loads(text)
        route, body = entry["route"], entry["body"]
        draft = body.get("checkpoint", body)
        draft.setdefault("written_at", datetime.fromtimestamp(written, UTC).isoformat())
    except (KeyError, TypeError, AttributeError, OverflowError):
        raise ValueError("This is not a spooled write.") from None
    return route, body
