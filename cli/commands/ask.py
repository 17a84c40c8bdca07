from typing import Annotated

import typer

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show
from cortex_memory.client import facts
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.wire import end_of

GROUP = "Find"


def command(
    question: list[str],
    as_of: Annotated[str | None, typer.Option(help="From what held at this time, or that day's end.")] = None,
    phrase: Annotated[bool, typer.Option(help="Let the chat model, if one is set, word the answer.")] = True,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Answer a question from what is recorded, with citations."""
    with Workspace.open(project=project) as workspace:
        answer = facts.ask(workspace.client, " ".join(question), as_of=end_of(as_of), phrase=phrase)
    show(answer, as_json, facts.answer_text(answer))
