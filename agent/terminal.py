"""The agent at a prompt."""

import sys
from collections.abc import Sequence

from cortex_memory.agent.loop import Agent, Turn
from cortex_memory.agent.shell import is_listed
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.render.text import printable

STOPPED = {
    "steps": "Stopped at the cap on steps. Say 'go on', or raise --max-steps.",
    "tokens": "Stopped at the cap on tokens. Say 'go on', or raise --max-tokens.",
    "repeating": "Stopped: the model keeps making the same call. Give it a hint.",
}


def show(text: str) -> None:
    print(printable(text), end="", flush=True)


def show_progress(text: str) -> None:
    print(printable(text), end="", flush=True, file=sys.stderr)


def approves(command: str, allowed: Sequence[str]) -> bool:
    if is_listed(command, allowed):
        return True
    # Escaped, so that no control character can hide a part of what is approved.
    shown = command if command.isprintable() else ascii(command)
    return input(f"  Run {shown} ? [y/N] ").strip().lower() in ("y", "yes")


def ending(turn: Turn) -> str:
    return STOPPED.get(turn.ended, "")


def converse(agent: Agent) -> None:
    import readline  # noqa: F401 - gives `input` editing and history

    session = agent.conversation.id
    print(
        f"{agent.model.name}, conversation {session}. /undo takes back the last turn's edits; /exit leaves."
    )
    while True:
        try:
            line = input("\n> ").strip()
            if line in ("/exit", "/quit"):
                return
            if line == "/undo":
                show(f"{(outcome := agent.journal.undo())}\n")
                agent.conversation.close_open_turn()
                agent.conversation.add("user", f"/undo of your last file edits: {outcome}")
                agent.conversation.add("assistant", "Understood.")
            elif line:
                show(f"\n{ending(agent.turn(line))}")
        except KeyboardInterrupt:
            print("\nInterrupted. /exit leaves.")
        except EOFError:
            return
        except CortexError as error:
            show(f"\n{error}\n")
