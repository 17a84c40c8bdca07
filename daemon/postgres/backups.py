"""The backups in `home/backups`: when they are taken, and how many are kept."""

import time
from datetime import UTC, datetime
from pathlib import Path

import asyncpg

from cortex_memory.daemon.postgres import archive

DAY = 24 * 60 * 60
# By the reason that starts a file's name. Those that the user asked for are never removed.
KEPT = {"daily": 7, "before-migration": 3, "before-restore": 3}


def folder(home: Path) -> Path:
    return home / "backups"


def listed(home: Path, reason: str = "*") -> list[Path]:
    """Oldest first."""
    return sorted(folder(home).glob(f"{reason}-*.zip"), key=lambda path: (path.stat().st_mtime, path.name))


def is_due(home: Path) -> bool:
    return all(abs(time.time() - path.stat().st_mtime) > DAY for path in listed(home, "daily"))


async def take(db: asyncpg.Connection, home: Path, reason: str) -> Path | None:
    """None for an empty store, whose backups would only push out those that hold something."""
    if await archive.is_empty(db):
        return None
    folder(home).mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder(home) / f"{reason}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.zip"
    await archive.dump(db, path)
    return path


def prune(home: Path) -> None:
    for reason, count in KEPT.items():
        for old in listed(home, reason)[:-count]:
            old.unlink()
    for draft in folder(home).glob(".partial-*"):  # left by a process that was killed
        if time.time() - draft.stat().st_mtime > DAY:
            draft.unlink()
