"""The agent in a terminal or a pipe."""

import io
import os
import signal
import sys
import termios
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import click

from cortex_memory.agent import commands
from cortex_memory.agent.events import Choice, Event, Question
from cortex_memory.agent.loop import Agent, Turn
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.render.text import counted, one_line, printable

_KEYS = """Alt-Enter, or \\ and Enter, starts a new line. Tab completes. Up and Ctrl-R reach the history.
Ctrl-C stops a turn. /exit or Ctrl-D leaves."""
_ANSWERS: dict[str, Choice] = {"y": "yes", "yes": "yes", "a": "always", "always": "always"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_DIFF_LINES = 40
_OUTPUT_LINES = 6


class Terminal:
    def __init__(self, is_headless: bool) -> None:
        """Headless, nobody is there to ask, and standard output is kept for the answer."""
        self._is_headless = is_headless
        self._out: TextIO = sys.stderr if is_headless else sys.stdout
        self._is_in_line = False  # the model's words have left the cursor in the middle of a line

    def show(self, event: Event) -> None:
        match event.kind:
            case "text" if event.text:
                print(printable(event.text), end="", flush=True, file=self._out)
                self._is_in_line = not event.text.endswith("\n")
            case "call" | "notice":
                self.line(f"· {event.text}", dim=True)
            case "diff":
                self._diff(event.text, _DIFF_LINES)
            case "result" if event.tool == "shell":
                for line in event.text.splitlines()[-_OUTPUT_LINES:]:
                    self.line(f"  {line[:200]}", dim=True)
            case "failure":
                for line in event.text.splitlines()[:_OUTPUT_LINES]:
                    self.line(f"  {line[:200]}", fg="red")
            case "warning":
                self.line(event.text, fg="yellow")
            case "reply":
                self.line(event.text)
            case "opened" if not self._is_headless:
                self._where_it_stood(event.history)

    def ask(self, question: Question) -> None:
        if self._is_headless:
            question.close("no")
            return
        self.line(question.title, bold=True)
        if question.is_diff:
            self._diff(question.detail)
        else:
            self.line("\n".join(f"  {line}" for line in question.detail.split("\n")))
        if sys.stdin.isatty():  # what was typed before the question is no answer to it
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self._is_in_line = True
        try:
            with _on_ctrl_c(signal.default_int_handler):
                said = input("[y]es, [a]lways in this work tree, [N]o: ")
        except EOFError:
            question.close("no")
        except KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)  # again, now for the handler that stops the turn
        else:
            self._is_in_line = not sys.stdin.isatty()  # a terminal has echoed the Enter
            question.close(_ANSWERS.get(said.strip().lower(), "no"))

    def line(self, text: str, **style: Any) -> None:
        self.end_line()
        colour = False if os.environ.get("NO_COLOR") else None
        click.secho(printable(text), file=self._out, color=colour, **style)

    def end_line(self) -> None:
        if self._is_in_line:
            print(file=self._out, flush=True)
        self._is_in_line = False

    def _where_it_stood(self, history: Sequence[Event]) -> None:
        for kind, lead in (("task", "You"), ("text", "The model")):
            said = [event.text for event in history if event.kind == kind]
            if said:
                self.line(f"{lead} last said: {one_line(said[-1], 300)}", dim=True)

    def _diff(self, diff: str, most: int | None = None) -> None:
        _, name, *lines = diff.split("\n")
        self.line(f"  {name.removeprefix('+++ b/')}", bold=True)
        for line in lines[:most]:
            self.line(f"  {line}", fg=_DIFF_COLOURS.get(line[:1]))
        if most and len(lines) > most:
            self.line(f"  … {counted(len(lines) - most, 'more line')}", dim=True)

    def one_turn(self, agent: Agent, task: str) -> Turn:
        with self._stoppable(agent):
            return agent.turn(task)

    def converse(self, agent: Agent) -> None:
        read = _reader(agent)
        mode = ", read-only" if agent.options.only_plans else ""
        self.line(
            f"{agent.model.name}, conversation {agent.conversation.id}{mode}. /help lists the commands."
        )
        while True:
            try:
                print()
                line = read().strip()
                if line.lower() in ("/exit", "/quit"):
                    return
                if line:
                    with self._stoppable(agent):
                        commands.respond(agent, line)
                if line.lower() == "/help":
                    self.line(_KEYS)
            except KeyboardInterrupt:
                self.line("/exit or Ctrl-D leaves.", dim=True)
            except EOFError:
                return
            except CortexError as error:
                self.line(str(error), fg="yellow")

    @contextmanager
    def _stoppable(self, agent: Agent) -> Iterator[None]:
        """Ctrl-C ends the turn at a point where nothing is half stored. A second one does not wait."""

        def stop(*_: object) -> None:
            if agent.stop.is_set():
                raise KeyboardInterrupt
            self._is_in_line = True  # the terminal has echoed ^C
            agent.stop.set()

        agent.stop.clear()
        try:
            with _on_ctrl_c(stop):
                yield
        finally:
            self.end_line()


def _reader(agent: Agent) -> Callable[[], str]:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)
        return lambda: input("> ")
    from cortex_memory.agent.line_editor import line_editor  # slow to load, and a pipe does without

    return line_editor(agent.workspace).prompt


@contextmanager
def _on_ctrl_c(handler: Callable[..., object]) -> Iterator[None]:
    earlier = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
