"""What a daemon says of itself: in its home, where a lock admits one at a time, and at /health."""

import re
from importlib.metadata import version
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from cortex_memory.protocol.folders import write_private
from cortex_memory.protocol.wire import PROTOCOL, Reply

VERSION = version("cortex-memory")
EMBEDDED = "the embedded store"


class Health(Reply):
    service: str = "cortex-memory"
    status: str = "ok"
    version: str = VERSION
    protocol: int = PROTOCOL
    instance: str = Field(default="", description="Differs between daemons, and after each start.")

    @property
    def is_older(self) -> bool:
        """Than the build that asks."""
        return (self.protocol, _numbers(self.version)) < (PROTOCOL, _numbers(VERSION))


class Presence(Reply):
    """Stays after the daemon has ended, to name the store that was opened last."""

    pid: int
    instance: str
    url: str
    store: str | None

    def save(self, home: Path) -> None:
        write_private(home / "daemon.json", self.model_dump_json())


def lock(home: Path) -> FileLock:
    """Held by the daemon while it lives, and released by the system however it ends."""
    return FileLock(home / "daemon.lock")


def is_held(home: Path) -> bool:
    if not home.exists():
        return False
    try:
        with lock(home).acquire(blocking=False):
            return False
    except Timeout:
        return True


def last(home: Path) -> Presence | None:
    try:
        return Presence.model_validate_json((home / "daemon.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def store_name(dsn: str | None) -> str:
    """Which database a DSN means, without its credentials."""
    if not dsn:
        return EMBEDDED
    parts = urlsplit(dsn)
    host = parts.netloc.rpartition("@")[2] or parse_qs(parts.query).get("host", [""])[0]
    return f"postgresql://{host}{parts.path}"


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
