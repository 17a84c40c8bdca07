"""What a daemon says of itself: in its home, where a lock admits one at a time, and at /health."""

from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from filelock import FileLock, Timeout
from pydantic import ValidationError

from cortex_memory.home.folders import write_private
from cortex_memory.home.settings import Settings
from cortex_memory.protocol.wire import Reply

EMBEDDED = "the embedded store"
_DAEMON_SETTINGS = (
    *("dsn", "redis", "ollama", "embed_model", "rerank_model", "listen", "allowed_hosts"),
    *("llm_url", "llm_model", "llm_key", "llm_daily_tokens"),
)


class Presence(Reply):
    """Stays after the daemon has ended, to name the store that was opened last."""

    pid: int
    instance: str
    url: str
    store: str | None
    settings: dict[str, str] | None = None  # as `digests` gives them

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


def digests(settings: Settings) -> dict[str, str]:
    """The settings that only a daemon reads. Some hold a password, so each is given as a digest."""
    values = {name: getattr(settings, name) for name in _DAEMON_SETTINGS}
    values["dsn"] = settings.dsn and store_name(settings.dsn)
    if settings.embed_model and not settings.ollama and Path(settings.embed_model).is_dir():
        values["embed_model"] = Path(settings.embed_model).absolute()
    return {name: sha256(str(value).encode()).hexdigest()[:16] for name, value in values.items()}


def store_name(dsn: str | None) -> str:
    """Which database a DSN means, without its credentials."""
    if not dsn:
        return EMBEDDED
    parts = urlsplit(dsn)
    host = parts.netloc.rpartition("@")[2] or parse_qs(parts.query).get("host", [""])[0]
    return f"postgresql://{host}{parts.path}"
