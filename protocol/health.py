"""What `cortex doctor` finds."""

import re
from importlib.metadata import version

from pydantic import Field

from cortex_memory.protocol.wire import PROTOCOL, Reply


class Check(Reply):
    name: str
    ok: bool
    found: str
    fix: str | None = Field(default=None, description="What to do, if it is not ok.")


class Checks(Reply):
    checks: list[Check]


def passed(name: str, found: str) -> Check:
    return Check(name=name, ok=True, found=found)


def failed(name: str, found: str, fix: str) -> Check:
    return Check(name=name, ok=False, found=found, fix=fix)


class Clock(Reply):
    now: float = Field(description="Seconds since 1970, by the daemon's clock.")


VERSION = version("cortex-memory")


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


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
