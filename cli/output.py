"""What the commands share for printing."""

import sys
from collections.abc import Iterable
from typing import Annotated

import typer
from pydantic import BaseModel

from cortex_memory.protocol.render import printable

Json = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]


def show(reply: BaseModel, as_json: bool, text: str) -> None:
    print(reply.model_dump_json(indent=2) if as_json else printable(text))


def warn(notices: Iterable[str]) -> None:
    for notice in notices:
        print(printable(notice), file=sys.stderr)
