"""What `cortex doctor` finds."""

from pydantic import Field

from cortex_memory.protocol.wire import Reply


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
