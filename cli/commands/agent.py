"""`cortex agent`."""

import json
import uuid
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from cortex_memory.agent import terminal
from cortex_memory.agent.conversation import AGENT, Conversation
from cortex_memory.agent.loop import Agent, Caps
from cortex_memory.agent.model import Model
from cortex_memory.agent.shell import is_listed
from cortex_memory.cli.shared import Json, warn
from cortex_memory.client.api import Api
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.settings import load_settings
from cortex_memory.protocol.errors import Invalid, NotFound


def agent(
    session: Annotated[
        str | None, typer.Argument(help="With --resume: which one. Default: the last.")
    ] = None,
    prompt: Annotated[str | None, typer.Option("--prompt", "-p", help="Do this one task, and leave.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an earlier conversation.")] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMAND", help="A shell command that needs no approval. Repeatable."),
    ] = None,
    url: Annotated[str | None, typer.Option(help="The model's server. Default: CORTEX_LLM_URL.")] = None,
    model: Annotated[str | None, typer.Option(help="The model. Default: CORTEX_LLM_MODEL.")] = None,
    window: Annotated[int, typer.Option(min=4000, help="The model's context, in tokens.")] = 8000,
    max_steps: Annotated[int, typer.Option(min=1, help="The most replies in one turn.")] = 40,
    max_tokens: Annotated[int, typer.Option(min=1, help="The most tokens in one turn.")] = 300_000,
    tool_calls: Annotated[
        bool, typer.Option(help="Use the server's tool calling, or else ask for JSON replies.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Run a small coding agent on a local model. Its long memory is Cortex."""
    settings = load_settings(llm_url=url, llm_model=model)
    if not settings.llm_url:
        raise Invalid(
            "No model is set. Set CORTEX_LLM_URL (such as http://127.0.0.1:11434) and CORTEX_LLM_MODEL."
        )
    if session and not resume:
        raise Invalid("Give a task with -p, or a conversation with --resume.")
    if as_json and prompt is None:
        raise Invalid("--json goes with -p TASK.")
    with Workspace.open(settings=settings) as workspace:
        if not resume:
            session = uuid.uuid4().hex[:8]
        elif not session:
            session = _last(workspace.client)
        is_headless = prompt is not None  # then nobody is there to approve a command
        agent = Agent(
            workspace,
            Model(settings.llm_url, settings.llm_model or "default", settings.llm_key, tool_calls),
            Conversation(workspace.client, session, window, resume),
            Caps(max_steps, max_tokens),
            may_run=partial(is_listed if is_headless else terminal.approves, allowed=allow or ()),
            show=terminal.show_progress if is_headless else terminal.show,
        )
        if prompt is None:
            return terminal.converse(agent)
        turn = agent.turn(prompt)
    warn([terminal.ending(turn)])
    terminal.show(f"{json.dumps(asdict(turn)) if as_json else turn.answer}\n")
    raise typer.Exit(0 if turn.ended == "answered" else 1)


def _last(client: Api) -> str:
    for session in client.sessions(agent=AGENT, limit=100).sessions:
        if ".study" not in session.id:
            return session.id
    raise NotFound("There is no conversation to resume. Start one without --resume.")
