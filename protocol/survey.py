"""A survey: what a checkout tells the daemon of today's code, so that the web page can show it."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from cortex_memory.protocol.drafts import Sha
from cortex_memory.protocol.guard import Line, Numeric, Path, Role
from cortex_memory.protocol.items import Label
from cortex_memory.protocol.trails import Bulk
from cortex_memory.protocol.wire import Name, Reply, Request


class FilesIn(Numeric):
    head: Sha
    branch: Path | None = None
    files: dict[Path, Annotated[int, Field(ge=0, lt=2**63)]] = Field(
        description="Each tracked file, with a number that changes when the file does."
    )


class Due(Reply):
    """The memories that have yet to be held against these files."""

    written: list[str]
    documents: list[str]
    commits: list[str] = Field(description="Imported ones that are guarded, or give a reason.")


class PlaceIn(Request):
    path: Name
    first: Line
    last: Line
    symbol: Name | None = None
    role: Role | None = Field(default=None, description="Of the commit's footprint in this file.")


class SurveyedIn(Request):
    id: Name
    label: Label | None = None
    detail: str | None = None
    sha: Sha | None = None
    places: list[PlaceIn] = []


class MemoriesIn(Bulk):
    head: Sha
    memories: list[SurveyedIn]


class Survey(Reply):
    head: str
    branch: str | None
    at: datetime
