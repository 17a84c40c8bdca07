"""The daemon's log: JSON Lines in `home/logs/daemon.log`, rotated, with secrets removed."""

import json
import logging
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from cortex_memory.protocol.redaction import clean

FILE_BYTES = 5 << 20
OLD_FILES = 3


class Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return clean(super().format(record))


class Structured(Plain):
    """`extra={"fields": {...}}` adds fields to a line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name.removeprefix("cortex_memory."),
            "message": super().format(record),
        }
        return json.dumps(line | getattr(record, "fields", {}))


def configure(home: Path, echo: bool) -> None:
    """With `echo`, the same messages go to stderr as text."""
    (home / "logs").mkdir(mode=0o700, exist_ok=True)
    file = RotatingFileHandler(home / "logs" / "daemon.log", "a", FILE_BYTES, OLD_FILES, "utf-8")
    file.setFormatter(Structured())
    console = logging.StreamHandler()
    console.setFormatter(Plain("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[file, console] if echo else [file], force=True)
    logging.getLogger("cortex_memory").setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk loses log lines and nothing else
