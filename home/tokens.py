"""Bearer tokens on disk. A saved token goes only to the server that it was saved for."""

import hashlib
from pathlib import Path
from urllib.parse import urlsplit

from cortex_memory.home.folders import write_private

DEFAULT_SERVER = "http://127.0.0.1:8742"
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
NAMED_PREFIX = "cortex_pat_"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK_NAMES


def server_label(server: str) -> str:
    """A file name that stands for one server."""
    return hashlib.sha256(server.rstrip("/").encode()).hexdigest()[:16]


def save_token(home: Path, server: str, token: str) -> None:
    write_private(home / "tokens" / server_label(server), token)


def saved_token(home: Path, server: str) -> str | None:
    """The token saved for `server` or, for one on this machine, the one its daemon generated."""
    saved = _read(home / "tokens" / server_label(server))
    return saved or (_read(home / "token") if is_loopback(server) else None)


def daemon_token(home: Path, server: str) -> str:
    """The static token of a daemon that was given none: generated once, then kept."""
    token = saved_token(home, server if is_loopback(server) else "http://localhost")
    if token and token.startswith(NAMED_PREFIX):  # from `cortex login`: it must not become the owner's
        token = _read(home / "token")
    if not token:
        import secrets  # slow to load, and hooks only read tokens

        token = secrets.token_urlsafe(32)
        write_private(home / "token", token)
    return token


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8-sig").strip() if path.exists() else None
