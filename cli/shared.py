"""What the commands share: common options, asking and printing."""

import sys
from collections.abc import Iterable
from typing import Annotated

import typer
from pydantic import BaseModel

from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render.text import printable

Json = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
Project = Annotated[str | None, typer.Option("--project", help="The project. Default: this repository's.")]
Limit = Annotated[int, typer.Option("--limit", "-n", help="The most to list.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Ref = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, key or sha.")]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind", help="Only change, decision, knowledge, feature, fact, commitment or episode. Repeatable."
    ),
]
AsOf = Annotated[str | None, typer.Option(metavar="DATE", help="Only what held at this time, or day's end.")]


def show(reply: BaseModel, as_json: bool, text: str) -> None:
    print(reply.model_dump_json(indent=2) if as_json else printable(text))


def warn(notices: Iterable[str]) -> None:
    for notice in notices:
        print(printable(notice), file=sys.stderr)


def confirm(question: str) -> None:
    """Go on only if the person agrees. A script cannot be asked, so it must pass --yes."""
    if not sys.stdin.isatty():
        raise Invalid(f"{question} Pass --yes to go ahead.")
    typer.confirm(question, abort=True, err=True)
