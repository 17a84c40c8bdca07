"""Options that several commands share."""

from typing import Annotated

import typer

Project = Annotated[str | None, typer.Option("--project", help="The project. Default: this repository's.")]
Kinds = Annotated[list[str] | None, typer.Option("--kind", help="Only this kind of memory. Repeatable.")]
Since = Annotated[str | None, typer.Option(help="From this date or time, such as 2026-03-02, in your zone.")]
Until = Annotated[str | None, typer.Option(help="Up to this time, or through this date.")]
Branch = Annotated[str | None, typer.Option(help="Only what was recorded on this branch.")]
Agent = Annotated[str | None, typer.Option(help="Only what this agent recorded.")]


def end_of(moment: str | None) -> str | None:
    """A bare date as an upper bound means the whole of that day."""
    return f"{moment}T23:59:59.999999" if moment and len(moment) == len("2026-03-02") else moment
