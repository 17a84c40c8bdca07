from typing import Annotated

import typer

from cortex_memory.cli.notes import About, Personal, record, scope
from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json

GROUP = "Record"


def command(
    subject: Annotated[str, typer.Argument(help="Such as billing-api.")],
    predicate: Annotated[str, typer.Argument(help='Such as "runs on".')],
    object: Annotated[str, typer.Argument(help='Such as "Python 3.12".')],
    at: Annotated[str | None, typer.Option(help="When it became true. Default: now.")] = None,
    many: Annotated[bool, typer.Option("--many", help="Other objects may hold at the same time.")] = False,
    ended: Annotated[bool, typer.Option("--ended", help="This has stopped being true.")] = False,
    paths: About = None,
    personal: Personal = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Record a fact. It ends the earlier one with the same subject and predicate."""
    parts = {"subject": subject, "predicate": predicate, "object": object}
    with scope(project, personal) as workspace:
        record(workspace, as_json, "fact", at=at, many=many, ended=ended, paths=paths, **parts)
