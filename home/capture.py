"""What this user lets hooks record. The switches are files in CORTEX_HOME, so no clone can flip them."""

import os
from pathlib import Path
from zlib import crc32

from cortex_memory.home.tokens import server_label


class Capture:
    def __init__(self, home: Path) -> None:
        self._folder = home / "hooks"
        self.pause = self._folder / "paused"

    @property
    def paused(self) -> bool:
        by_variable = os.environ.get("CORTEX_PAUSE", "").strip().lower() not in (
            "",
            "0",
            "false",
            "no",
            "off",
        )
        return by_variable or self.pause.exists()

    def conversations(self, server: str, project: str) -> Path:
        """Exists if hooks keep this project's conversations current."""
        return self._folder / "conversations" / server_label(server) / project

    def off_record(self, session: str) -> Path:
        """Exists if the conversation went on during a pause. Its log is then never read."""
        return self._folder / "off-record" / session.partition(".")[0]

    def missed(self, session: str) -> Path:
        """Exists while a conversation's hooks get no answer."""
        return self._folder / "missed" / session

    def postponed(self, session: str) -> Path:
        """Holds what a hook had to say when its client could not take it."""
        return self._folder / "postponed" / session

    def fired(self, client: str, git_dir: Path) -> Path:
        """Exists once the client has run a hook in this repository, since `init` last changed its hooks."""
        return self._folder / "fired" / f"{client}-{crc32(bytes(git_dir.resolve())):08x}"


def switch(path: Path, on: bool) -> bool:
    """Whether this changed anything. Of several processes at once, one is told that it did."""
    try:
        if on:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(exist_ok=False)
        else:
            path.unlink()
    except (FileExistsError, FileNotFoundError):
        return False
    return True
