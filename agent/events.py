"""All that passes between the loop and a front end: events to show, and questions to ask."""

import json
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from cortex_memory.agent.diffs import unified
from cortex_memory.protocol.conversations import Message
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.render.text import one_line

QUESTION_SECONDS = 600  # a turn that waits keeps the work tree from every other
_RESULT_CHARS = 8000
_TELLING_ARGUMENTS = ("command", "pattern", "query", "question", "ref", "name", "path")

Kind = Literal[
    "opened",  # the agent has gone over to another conversation
    "task",  # what the user said
    "text",  # a piece of the model's words, as it arrives
    "call",  # a tool is about to run
    "diff",  # it changed a file
    "result",  # what it gave
    "failure",  # why it failed
    "notice",  # of passing interest, such as a busy server
    "warning",  # not to be missed: the guard, a cap, an error
    "reply",  # to a slash command
]
Choice = Literal["yes", "always", "no"]


class Stopped(CortexError):
    """The user stopped the turn."""


@dataclass(frozen=True)
class Event:
    kind: Kind
    text: str
    tool: str = ""
    history: Sequence["Event"] = ()  # of a conversation that is opened


@dataclass
class Question:
    """May the agent run this command, or make this edit? Any thread may answer, and the first one counts."""

    title: str
    detail: str  # the whole command, or the whole diff
    is_diff: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    outcome: Choice | Literal["expired", "stopped"] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def close(self, outcome: Choice | Literal["expired", "stopped"]) -> bool:
        """Whether it was still open."""
        with self._lock:
            if self.outcome:
                return False
            self.outcome = outcome
            return True

    def wait(self, stop: threading.Event) -> None:
        deadline = time.monotonic() + QUESTION_SECONDS
        while not self.outcome:
            if stop.wait(0.05):
                self.close("stopped")
            elif time.monotonic() > deadline:
                self.close("expired")


class FrontEnd(Protocol):
    def show(self, event: Event) -> None: ...

    def ask(self, question: Question) -> None:
        """Put it to the user. It may be closed now or later: the loop waits."""


def of_message(message: Message) -> Event:
    if message.role == "user":
        return Event("task", message.text)
    if message.role == "tool":
        return Event("failure" if message.failed else "result", _ends_of(message.text))
    if not message.tool:
        return Event("text", message.text)
    arguments = message_arguments(message)
    telling = [str(arguments[name]) for name in _TELLING_ARGUMENTS if name in arguments]
    return Event("call", one_line(" ".join([message.tool, *telling])), message.tool)


def replay(messages: Sequence[Message]) -> list[Event]:
    """A stored conversation as events. Diffs are not stored, so each is made again from its call."""
    events = []
    arguments: dict[str, object] = {}
    for message in messages:
        if message.tool:
            arguments = message_arguments(message)
        written = arguments.get("new", arguments.get("content"))
        if message.paths and written is not None:
            old = str(arguments.get("old", ""))
            events.append(Event("diff", unified(message.paths[0], old, str(written), is_excerpt=True)))
        events.append(of_message(message))
    return events


def message_arguments(call: Message) -> dict[str, object]:
    """The arguments of a call. If they are no JSON object, they stand under `text`."""
    try:
        arguments = json.loads(call.text)
    except (ValueError, RecursionError):
        arguments = None
    if isinstance(arguments, dict):
        return arguments
    return {"text": call.text}


def _ends_of(text: str) -> str:
    if len(text) <= _RESULT_CHARS:
        return text
    half = _RESULT_CHARS // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"
