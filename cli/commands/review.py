from typing import Annotated

import typer

from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client.follow.review import review
from cortex_memory.client.workspace import Workspace

GROUP = "Team"


def command(
    span: Annotated[
        str, typer.Argument(metavar="BASE..HEAD", help="The commits, such as origin/main..HEAD.")
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a commit has no recorded reason.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print Markdown for a pull request: each commit's reasons, and the decisions and risks it touches."""
    with Workspace.open() as workspace:
        found = review(workspace, span)
    show(found, as_json, found.markdown)
    if check and found.unexplained:
        warn([f"No recorded reason: {' '.join(sha[:10] for sha in found.unexplained)}"])
        raise typer.Exit(1)
