import webbrowser
from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import warn
from cortex_memory.client.workspace import Workspace

GROUP = "Find"


def command(
    project: Project = None,
    browser: Annotated[bool, typer.Option(help="Open the link, as well as printing it.")] = True,
) -> None:
    """Open the web page: see, search and correct what the agents remember."""
    with Workspace.open(project=project) as workspace:
        path = workspace.client.post("/v1/sign-ins", {}, dict)["path"]
    link = f"{workspace.client.settings.server}{path}&project={workspace.project}"
    print(link, flush=True)
    warn(["The link works once, within five minutes."])
    if browser:
        webbrowser.open(link)
