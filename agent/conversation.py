"""A conversation: all of it stored in Cortex, and as much as fits shown to the model."""

import uuid
from collections.abc import Sequence
from typing import Any

from cortex_memory.agent.prompt import BYTES_PER_TOKEN, Prompt, cost
from cortex_memory.client.api import Api
from cortex_memory.client.tools import FunctionTool
from cortex_memory.protocol.conversations import Citation, Message, Role, Session
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.limits import MEMORY_BYTES, clip, size
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.render.conversations import outline

AGENT = "cortex-agent"
_PART = MEMORY_BYTES // 5  # characters: a longer text is stored as several messages
_LEAST_SHOWN = 400  # bytes of a message


class Conversation:
    """Recent messages are shown as they are. Older ones are folded into a cited outline.

    Between two folds a prompt only grows at its end.
    """

    def __init__(self, client: Api, id: str, window: int) -> None:
        self.client, self.id = client, id
        self.messages: list[Message] = []
        self.folded = 0  # how many messages the outline stands for
        self._outline = ""
        self.resize(window)

    def resize(self, window: int) -> None:
        self.window = window
        self._shown = self.shown_bytes  # less, until the next fold, if one step alone overfills the window

    def load(self) -> None:
        """Fetch the stored messages that are not here yet: another front end may have gone on with it."""
        self.messages += self.client.messages(self.id, first=len(self.messages) + 1)

    @property
    def task(self) -> str:
        """What the user said last."""
        return next(message.text for message in reversed(self.messages) if message.role == "user")

    @property
    def reply_tokens(self) -> int:
        return self.window // 5

    @property
    def shown_bytes(self) -> int:
        """The most that is shown of one message."""
        return self.window * BYTES_PER_TOKEN // 8

    def add(self, role: Role, text: str, **fields: Any) -> Message:
        """Store a message before anything else happens, so that a killed agent loses nothing.

        Gives the whole of it, with its secrets masked.
        """
        text = clean(text)
        parts = [text]
        if size(text) > MEMORY_BYTES:
            parts = [text[start : start + _PART] for start in range(0, len(text), _PART)]
        for part in parts:
            sent = {"role": role, "text": part, **fields}
            stored = self.client.append(self.id, [sent | {"key": uuid.uuid4().hex}], agent=AGENT)
            self.messages.append(Message(n=stored.messages, **sent))
        return self.messages[-1].model_copy(update={"text": text})

    def close_open_turn(self) -> None:
        """Servers refuse a call without its result, and many a prompt that follows anything but an answer."""
        if not self.messages:
            return
        if self.messages[-1].tool:
            text = "Interrupted: this may or may not have run. Check before you repeat it."
            self.add("tool", text, call_id=self.messages[-1].call_id, failed=True)
        if self.messages[-1].role != "assistant":
            self.add("assistant", "(This turn was stopped.)")

    def compact(self) -> None:
        """Fold every message now, without waiting for the window to fill."""
        self.close_open_turn()
        self._fold_before(len(self.messages))

    def tokens(self, system: str, tools: Sequence[FunctionTool]) -> int:
        """What the next prompt would cost, if nothing more were folded."""
        return cost(self._prompt(system, self.folded), tools)

    def prompt(self, system: str, tools: Sequence[FunctionTool]) -> Prompt:
        room = self.window - self.reply_tokens
        if self.tokens(system, tools) > room:
            self._fold(system, tools, room)
        while self.tokens(system, tools) > room:
            if self._shown < _LEAST_SHOWN:
                raise Invalid(f"{self.window} tokens cannot hold this step. Give the model a larger window.")
            self._shown = self._shown * 3 // 4
        return self._prompt(system, self.folded)

    def _fold(self, system: str, tools: Sequence[FunctionTool], room: int) -> None:
        """Keep about a third of the free room, so that many steps pass before the next fold."""
        fixed = cost(Prompt(system, []), tools)
        most = fixed + (room - fixed) // 3
        self._outline, self._shown = "", self.shown_bytes
        # A result stays with its call, so what is kept never starts at one.
        starts = [n for n in range(self.folded, len(self.messages)) if self.messages[n].role != "tool"]
        start = starts.pop()
        while starts and cost(self._prompt(system, starts[-1]), tools) <= most:
            start = starts.pop()
        self._fold_before(start)

    def _fold_before(self, start: int) -> None:
        self.folded = start
        lines = "\n".join(map(str, outline(self.id, self.messages[:start], self.window // 10)))
        self._outline = f"\n\nEarlier in this conversation (recall a citation to read it exactly):\n{lines}"

    def _prompt(self, system: str, start: int) -> Prompt:
        recent = self.messages[start:]
        if recent and recent[0].role != "user":  # folded in mid-turn: the task stays in view
            tasks = [message for message in self.messages[:start] if message.role == "user"]
            recent = tasks[-1:] + recent
        return Prompt(system + self._outline, [self._shortened(parts) for parts in _wholes(recent)])

    def _shortened(self, parts: Sequence[Message]) -> Message:
        """A long message shows its start and its end, and cites the whole."""
        first, last = parts[0], parts[-1]
        if len(parts) == 1 and size(first.text) <= self._shown:
            return first
        half = self._shown // 2 - 100
        start = clip(first.text, half, "")
        end = last.text.encode()[-half:].decode(errors="ignore")
        mark = f"\n[… cut. The whole is {Citation(self.id, first.n, last.n)} …]\n"
        return first.model_copy(update={"text": start + mark + end})


def _wholes(messages: Sequence[Message]) -> list[list[Message]]:
    """The messages, with the parts of a long call or result put together."""
    wholes: list[list[Message]] = []
    previous = None
    for message in messages:
        source = (message.role, message.call_id)
        if message.call_id and source == previous:
            wholes[-1].append(message)
        else:
            wholes.append([message])
        previous = source
    return wholes


def listed(client: Api, limit: int) -> list[Session]:
    """The agent's conversations, the latest first, without the side conversations of `study`."""
    sessions = client.sessions(agent=AGENT, limit=200).sessions
    return [session for session in sessions if ".study" not in session.id][:limit]
