"""Notes from the hooks to the MCP shim: which conversation makes a call, where it works, what it committed.

A client tells its MCP server none of this, or only once, at launch. A hook could put it into the call's
arguments, but some clients take that only together with a permission, which is the user's to give.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

Note = dict[str, Any]  # agent, session and subagent; for a call, also cwd and call_id

# How long each kind of note counts. A call may wait for the user's approval.
_SECONDS = {"calls": 1800, "turns": 3600, "commits": 86400}


class Whereabouts:
    def __init__(self, home: Path) -> None:
        self._folder = home / "hooks"

    def announce_call(self, tool: str, arguments: object, note: Note) -> None:
        self._write("calls", f"{_digest(tool, arguments)}.{time.time_ns()}", note)

    def take_call(self, tool: str, arguments: object, call_id: str | None) -> Note | None:
        """Who announced this very call. None if nobody did, or if several did and it has no id."""
        found = dict(self._read("calls", f"{_digest(tool, arguments)}.*"))
        if call_id:
            found = {file: note for file, note in found.items() if note["call_id"] in (call_id, None)}
        if not found:
            return None
        oldest = min(found)
        oldest.unlink(missing_ok=True)
        return found[oldest] if all(note == found[oldest] for note in found.values()) else None

    def begin_turn(self, root: Path, note: Note) -> None:
        self._write("turns", f"{note['session']}.{_digest(note['agent'], str(root))}", note)

    def end_turn(self, session: str) -> None:
        for file in (self._folder / "turns").glob(f"{session}.*"):
            file.unlink(missing_ok=True)

    def at_work(self, agent: str, root: Path) -> list[str]:
        """The conversations of a client that are in the middle of a turn in this work tree."""
        return [note["session"] for _, note in self._read("turns", f"*.{_digest(agent, str(root))}")]

    def note_commit(self, sha: str, note: Note) -> None:
        if not self.maker(sha):  # whoever comes second has only found it there
            self._write("commits", sha, note)

    def maker(self, sha: str) -> Note | None:
        return next((note for _, note in self._read("commits", sha)), None)

    def _write(self, kind: str, name: str, note: Note) -> None:
        """A note only helps, so a home that cannot be written costs the conversation nothing else."""
        with suppress(OSError):
            (self._folder / kind).mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / kind / name).write_text(json.dumps(note))

    def _read(self, kind: str, pattern: str) -> Iterator[tuple[Path, Note]]:
        """It deletes the notes of this kind that have expired."""
        with suppress(OSError):
            for entry in list(os.scandir(self._folder / kind)):
                with suppress(OSError, ValueError):  # another process is writing it, or has taken it
                    file = Path(entry)
                    if entry.stat().st_mtime < time.time() - _SECONDS[kind]:
                        file.unlink()
                    elif file.match(pattern):
                        yield file, json.loads(file.read_bytes())


def _digest(*values: object) -> str:
    return f"{crc32(json.dumps(values, sort_keys=True).encode()):08x}"
