"""How well each file's changes are explained."""

from pydantic import Field

from cortex_memory.protocol.wire import Name, Reply, Request


class CoverageIn(Request):
    under: Name = Field(default="", description="Only the files in this folder.")
    limit: int = Field(default=300, ge=1, le=2000)


class FileCoverage(Reply):
    path: str
    changes: int
    reasons: int = Field(description="Changes to it that give a reason, and notes about it.")


class Coverage(Reply):
    changes: int = Field(description="How many of the newest changes were counted.")
    files: list[FileCoverage] = Field(description="Most changed first.")
