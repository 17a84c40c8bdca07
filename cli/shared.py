"""What the commands share: common options, and printing."""

import sys
from collections.abc import Iterable
from typing import Annotated

import typer
from pydantic import BaseModel

from cortex_memory.protocol.render.text import printable

Json = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]


def show(reply: BaseModel, as_json: bool, text: str) -> None:
    print(reply.model_dump_json(indent=2) if as_json else printable(text))


def warn(notices: Iterable[str]) -> None:
    for notice in notices:
        print(printable(notice), file=sys.stderr)


Project = Annotated[str | None, typer.Option("--project", help="The project. Default: this repository's.")]
Kinds = Annotated[list[str] | None, typer.Option("--kind", help="Only this kind of memory. Repeatable.")]
Since = Annotated[str | None, typer.Option(help="From this date or time, such as 2026-03-02, in your zone.")]
Until = Annotated[str | None, typer.Option(help="Up to this time, or through this date.")]
Branch = Annotated[str | None, typer.Option(help="Only what was recorded on this branch.")]
Ref = Annotated[str, typer.Argument(help="A memory's id, key or sha.")]
Reason = Annotated[str | None, typer.Option(help="Kept in the audit log.")]
Agent = Annotated[str | None, typer.Option(help="Only what this agent recorded.")]
