"""What becomes of a line from the user, in every front end: a slash command, or a turn."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from cortex_memory.agent import conversation
from cortex_memory.agent.approvals import Rule
from cortex_memory.agent.events import Event
from cortex_memory.agent.loop import Agent
from cortex_memory.agent.prompt import Prompt, cost
from cortex_memory.agent.undo import KEPT_TURNS
from cortex_memory.home.settings import save_config
from cortex_memory.protocol.errors import CortexError, Invalid
from cortex_memory.protocol.render.text import counted, one_line

LEAST_WINDOW = 4000
# A path (`/usr/bin/env: not found`) or a comment (`// x`, `/* x */`) is the start of a task.
_COMMAND = re.compile(r"/(?!\*)([^\s/]*)(?:\s+(.*))?", re.DOTALL)


def respond(agent: Agent, line: str) -> None:
    """All that comes of it, errors too, reaches the front end as events."""
    try:
        if command := _COMMAND.fullmatch(line.strip()):
            agent.show(Event("reply", _run(agent, command[1].lower(), command[2] or "")))
        else:
            agent.turn(line)
    except (CortexError, OSError) as error:
        agent.show(Event("warning", str(error)))


def is_command(line: str) -> bool:
    return bool(_COMMAND.fullmatch(line.strip()))


def _run(agent: Agent, name: str, argument: str) -> str:
    if name not in COMMANDS:
        likely = get_close_matches(name, COMMANDS, 1)
        hint = f"Did you mean /{likely[0]}?" if likely else "/help lists them."
        raise Invalid(
            f"There is no command /{one_line(name, 40)}. {hint} To send this as a task, put a word before it."
        )
    command = COMMANDS[name]
    if argument and not command.argument:
        raise Invalid(f"/{name} takes nothing after it. To send this as a task, put a word before it.")
    return command.run(agent, argument)


def _help(agent: Agent, _: str) -> str:
    lines = []
    for name, command in COMMANDS.items():
        usage = f"/{name} {command.argument}"
        lines.append(f"{usage:<18}{command.about}")
    return "\n".join([*lines, "", "Anything else is a task. @path in it has the file read first."])


def _context(agent: Agent, _: str) -> str:
    talk = agent.conversation
    if talk.folded < len(talk.messages):  # a long conversation that was just resumed is not folded yet
        talk.prompt(agent.system, agent.tools)
    fixed = cost(Prompt(agent.system, []), agent.tools)
    used = talk.tokens(agent.system, agent.tools)
    shown = counted(len(talk.messages) - talk.folded, "message")
    return (
        f"About {used:,} of {talk.window:,} tokens are in use. A reply needs {talk.reply_tokens:,}.\n"
        f"{fixed:>7,}  instructions, tools and the project's briefing\n"
        f"{used - fixed:>7,}  {shown} in view, and an outline of {talk.folded:,} more"
    )


def _compact(agent: Agent, _: str) -> str:
    talk = agent.conversation
    if talk.folded == len(talk.messages):
        return "There is nothing to fold."
    before = talk.tokens(agent.system, agent.tools)
    with agent.work_tree():  # a turn that is open may be running in another front end
        talk.compact()
    after = talk.tokens(agent.system, agent.tools)
    return (
        f"Folded {counted(talk.folded, 'message')} into an outline: {before:,} tokens are now {after:,}. "
        "The model can recall any of them."
    )


def _clear(agent: Agent, _: str) -> str:
    earlier = agent.conversation
    agent.open()
    if not earlier.messages:
        return "This is a new conversation."
    return f"This is a new conversation. /resume {earlier.id} goes back to the last."


def _sessions(agent: Agent, _: str) -> str:
    lines = []
    for session in conversation.listed(agent.workspace.client, limit=20):
        mark = "*" if session.id == agent.conversation.id else " "
        when = f"{session.updated_at.astimezone():%Y-%m-%d %H:%M}"
        lines.append(f"{mark} {session.id}  {when}  {one_line(session.title, 50)}")
    if not lines:
        return "There is no conversation yet."
    return "\n".join([*lines, "/resume ID goes on with one."])


def _resume(agent: Agent, session: str) -> str:
    if not session:
        return _sessions(agent, "")
    agent.open(session)
    return f"Resumed {session}, with {counted(len(agent.conversation.messages), 'message')}."


def _model(agent: Agent, name: str) -> str:
    if len(name.split()) > 1:
        raise Invalid("A model's name is one word, as in /model qwen2.5-coder.")
    if name:
        agent.use_model(name)
    return f"The model is {agent.model.name}, with a window of {agent.conversation.window:,} tokens."


def _window(agent: Agent, tokens: str) -> str:
    if not tokens:
        return _model(agent, "")
    window = _number(tokens, LEAST_WINDOW, 100_000_000, "/window 32000")
    agent.use_window(window)
    save_config(agent.workspace.client.settings, llm_window=window)
    return f"The window is {window:,} tokens. It is saved for runs without --window or CORTEX_LLM_WINDOW."


def _undo(agent: Agent, turns: str) -> str:
    return agent.undo(_number(turns or "1", 1, KEPT_TURNS, "/undo 2"))


def _allow(agent: Agent, command: str) -> str:
    approvals = agent.approvals
    if command:
        approvals.save([*approvals.saved(), Rule("start", command)])
    lines = [f"{number:>3}  {rule}" for number, rule in enumerate(approvals.saved(), 1)]
    lines += [f"     {rule} (in this run)" for rule in approvals.given]
    if not lines:
        return "Nothing is allowed without asking."
    return "\n".join(["Allowed in this work tree without asking:", *lines])


def _revoke(agent: Agent, number: str) -> str:
    rules = agent.approvals.saved()
    if not rules:
        return "No approval is saved."
    rule = rules.pop(_number(number, 1, len(rules), "/revoke 1. /allow gives the numbers") - 1)
    agent.approvals.save(rules)
    return f"No longer allowed: {rule}"


def _stop(agent: Agent, _: str) -> str:
    """While a turn runs, a front end sets `Agent.stop` and this is not reached."""
    return "Nothing is running."


def _number(text: str, least: int, most: int, example: str) -> int:
    digits = re.sub(r"[,_ ]", "", text)
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not least <= int(digits) <= most:
        raise Invalid(f"Give a whole number from {least:,} to {most:,}, as in {example}.")
    return int(digits)


@dataclass(frozen=True)
class Command:
    run: Callable[[Agent, str], str]
    argument: str
    about: str


COMMANDS = {
    "help": Command(_help, "", "List the commands."),
    "stop": Command(_stop, "", "Stop the turn, and its command."),
    "undo": Command(_undo, "[N]", "Take back the file edits of the last turn, or N turns."),
    "context": Command(_context, "", "Show what fills the model's window."),
    "compact": Command(_compact, "", "Fold the conversation into an outline."),
    "clear": Command(_clear, "", "Start a new conversation."),
    "sessions": Command(_sessions, "", "List the conversations."),
    "resume": Command(_resume, "ID", "Go on with one of them."),
    "model": Command(_model, "[NAME]", "Show the model, or use another of its server."),
    "window": Command(_window, "[TOKENS]", "Set the model's window, and save it."),
    "allow": Command(_allow, "[COMMAND]", "List what needs no approval, or add a command."),
    "revoke": Command(_revoke, "N", "Remove a saved approval."),
}
