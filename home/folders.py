"""Where Cortex keeps its files unless told otherwise, and how it writes the private ones."""

import os
from pathlib import Path


def default_home() -> Path:
    if _is_root():
        return Path("/var/lib/cortex")
    from platformdirs import user_data_path  # hooks load this module, and no third-party package

    return user_data_path("cortex-memory")


def default_cache() -> Path:
    from platformdirs import user_data_path  # not the cache folder: cleaners empty that one

    return Path("/var/cache/cortex") if _is_root() else user_data_path("cortex-memory-cache")


def machine() -> str:
    """The name by which a claim says whose folders it speaks of."""
    import socket

    return socket.gethostname()


def _is_root() -> bool:
    """Postgres runs as an unprivileged account, which cannot enter root's home folder."""
    return os.name == "posix" and os.geteuid() == 0


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, durably, readable by its owner alone."""
    import tempfile  # slow to load, and most hooks write nothing

    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
