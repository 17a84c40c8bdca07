"""Options that several commands share."""

from typing import Annotated

import typer

Project = Annotated[str | None, typer.Option("--project", help="The project. Default: this repository's.")]
Kinds = Annotated[list[str] | None, typer.Option("--kind", help="Only this kind of memory. Repeatable.")]
Since = Annotated[str | None, typer.Option(help="From this date or time, such as 2026-03-02, in your zone.")]
Until = Annotated[str | None, typer.Option(help="Up to this time, or through this date.")]
Branch = Annotated[str | None, typer.Option(help="Only what was recorded on this branch.")]
Ref = Annotated[str, typer.Argument(help="A memory's id, key or sha.")]
Reason = Annotated[str | None, typer.Option(help="Kept in the audit log.")]
Agent = Annotated[str | None, typer.Option(help="Only what this agent recorded.")]
