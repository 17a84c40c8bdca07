"""Writes that wait for a daemon. Each carries a request id, so delivering one twice stores it once."""

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cortex_memory.home.folders import write_private
from cortex_memory.home.tokens import server_label
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound, TooLarge, Unavailable
from cortex_memory.protocol.traces import spellings


class Spool:
    """One project's writes for one server, oldest first."""

    def __init__(self, home: Path, server: str, project: str) -> None:
        self.folder = home / "spool" / server_label(server) / project

    def put(self, route: str, body: dict[str, Any]) -> None:
        """Keep a body, which must be redacted already, for a later POST to `route`."""
        name = f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
        try:
            write_private(self.folder / name, json.dumps({"route": route, "body": body}))
        except OSError as error:
            raise Unavailable(
                f"Not saved: Cortex cannot be reached, and {self.folder} cannot be written "
                f"({error.strerror}). Mend that, or set another CORTEX_HOME, and send it again."
            ) from None

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.json"))

    def drain(self, post: Callable[[str, dict[str, Any]], object]) -> None:
        """Deliver in order. A write that the daemon refuses is set aside as *.refused, with the reason."""
        for path in self.waiting():
            try:
                text = path.read_text(encoding="utf-8", errors="replace")
            except FileNotFoundError:  # another client has just delivered it
                continue
            try:
                entry = json.loads(text)
                post(entry["route"], entry["body"])
            except (Invalid, TooLarge, NotFound, Conflict, ValueError) as error:
                write_private(path.with_suffix(".refused"), f"{text}\n{error}\n")
            path.unlink(missing_ok=True)


def purge_spool(home: Path, project: str, texts: Iterable[str]) -> None:
    """Delete the project's waiting and refused writes that hold any of the texts."""
    sought = spellings(texts)
    for path in home.glob(f"spool/*/{project}/*.*"):
        with suppress(FileNotFoundError):  # delivered meanwhile
            held = path.read_text(encoding="utf-8", errors="replace")
            if any(text in held for text in sought):
                path.unlink()
