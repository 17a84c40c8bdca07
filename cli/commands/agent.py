"""`cortex agent`."""

import json
import os
import signal
import sys
from dataclasses import asdict
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cortex_memory.agent import commands, conversation
from cortex_memory.agent.approvals import Rule
from cortex_memory.agent.loop import Agent, Caps, Options
from cortex_memory.agent.terminal import Terminal
from cortex_memory.cli.shared import Json
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.settings import load_settings
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.render.text import printable


def agent(
    session: Annotated[
        str | None, typer.Argument(help="With --resume: which one. Default: the last.")
    ] = None,
    prompt: Annotated[str | None, typer.Option("--prompt", "-p", help="Do this one task, and leave.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an earlier conversation.")] = False,
    plan: Annotated[bool, typer.Option("--plan", help="Only read, and answer with a plan.")] = False,
    web: Annotated[bool, typer.Option("--web", help="Work in a page on this machine.")] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="The page's port. Default: a free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page's link, as well as printing it.")] = True,
    discord: Annotated[
        bool, typer.Option("--discord", help="Work as a Discord bot, for CORTEX_DISCORD_USERS.")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMAND", help="A shell command that needs no approval. Repeatable."),
    ] = None,
    allow_edit: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A file that other programs execute, to edit unasked. Repeatable."),
    ] = None,
    url: Annotated[str | None, typer.Option(help="The model's server. Default: CORTEX_LLM_URL.")] = None,
    model: Annotated[str | None, typer.Option(help="The model. Default: CORTEX_LLM_MODEL.")] = None,
    window: Annotated[
        int | None,
        typer.Option(
            min=commands.LEAST_WINDOW,
            metavar="N",
            help="The model's context, in tokens. Default: CORTEX_LLM_WINDOW.",
        ),
    ] = None,
    max_steps: Annotated[int, typer.Option(min=1, help="The most replies in one turn.")] = 40,
    max_tokens: Annotated[int, typer.Option(min=1, help="The most tokens in one turn.")] = 300_000,
    tool_calls: Annotated[
        bool, typer.Option(help="Use the server's tool calling, or else ask for JSON replies.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Run a small coding agent on a local model. Its long memory is Cortex."""
    settings = load_settings(llm_url=url, llm_model=model, llm_window=window)
    if not settings.llm_url:
        raise Invalid(
            "No model is set. Set CORTEX_LLM_URL (such as http://127.0.0.1:11434) and CORTEX_LLM_MODEL."
        )
    if session and not resume:
        raise Invalid("Give a task with -p, or a conversation with --resume.")
    if as_json and prompt is None:
        raise Invalid("--json goes with -p TASK.")
    if [prompt is not None, web, discord].count(True) > 1:
        raise Invalid("Choose one of -p, --web and --discord.")
    if port and not web:
        raise Invalid("--port goes with --web.")
    if resume and discord:
        raise Invalid("Each channel resumes its own conversation. Leave out --resume.")
    if prompt and commands.is_command(prompt) and len(prompt.split()) == 1:
        raise Invalid("-p takes a task. Pipe a slash command in: echo /undo | cortex agent --resume")

    # Leaving by an exception ends the command that the agent is running. Dying of the signal would not.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:  # as under nohup
            signal.signal(ending, lambda number, _: sys.exit(128 + number))

    with Workspace.open(settings=settings) as workspace:
        options = Options(
            url=settings.llm_url,
            model=settings.llm_model or "default",
            window=settings.llm_window,
            caps=Caps(max_steps, max_tokens),
            calls_tools=tool_calls,
            allowed=_rules(workspace, allow or [], allow_edit or []),
            only_plans=plan,
        )
        if resume and not session:
            session = _last(workspace)
        if web:
            _in_browser(workspace, options, session, port or 0, browser)
        elif discord:
            _in_discord(workspace, options)
        else:
            _in_terminal(workspace, options, session, prompt, as_json)


def _rules(workspace: Workspace, commands: list[str], paths: list[str]) -> list[Rule]:
    root = workspace.require_root()
    rules = [Rule("start", command.strip()) for command in commands]
    for path in paths:
        file = os.path.realpath(root / workspace.relative(path))
        rules.append(Rule("edit", os.path.relpath(file, root)))
    return rules


def _last(workspace: Workspace) -> str:
    for session in conversation.listed(workspace.client, limit=1):
        return session.id
    raise NotFound("There is no conversation to resume. Start one without --resume.")


def _in_terminal(
    workspace: Workspace, options: Options, session: str | None, task: str | None, as_json: bool
) -> None:
    terminal = Terminal(is_headless=task is not None)
    agent = Agent(workspace, options, terminal)
    if session:
        agent.open(session)
    if task is None:
        terminal.converse(agent)
        return
    turn = terminal.one_turn(agent, task)
    print(json.dumps(asdict(turn)) if as_json else printable(turn.answer))
    if turn.ended == "stopped":
        raise typer.Exit(130)
    if turn.ended != "answered":
        raise typer.Exit(1)


def _in_browser(
    workspace: Workspace, options: Options, session: str | None, port: int, opens_link: bool
) -> None:
    from cortex_memory.agent.web.server import serve

    # The page shares the look of the daemon's, which the agent may not import.
    look = Path(str(files("cortex_memory.daemon.ui") / "static"))
    serve(workspace, options, session, look, port, opens_link)


def _in_discord(workspace: Workspace, options: Options) -> None:
    if not find_spec("discord"):
        raise Invalid("--discord needs discord.py. Add `--with discord.py` to your `uv tool install`.")
    from cortex_memory.agent.discord_bot.bot import serve

    serve(workspace, options)
