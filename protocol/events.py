"""The change feed."""

from datetime import datetime

from pydantic import Field

from cortex_memory.protocol.wire import Reply


class ChangeEvent(Reply):
    seq: int = Field(description="Rises within a project, in commit order. Gaps are normal.")
    project: str
    id: str
    sha: str | None
    branch: str | None
    what: str
    files: list[str]
    at: datetime


class Events(Reply):
    events: list[ChangeEvent]
    more: bool = Field(default=False, description="Ask again after the last `seq`.")
    head: int = Field(default=0, description="The project's newest `seq`: follow from here to skip the past.")


def channel(project: str) -> str:
    return f"cortex:{project}:changes"
