"""A conversation: all of it stored in Cortex, and as much as fits shown to the model."""

import uuid
from collections.abc import Sequence
from typing import Any

from cortex_memory.agent.prompt import BYTES_PER_TOKEN, Prompt, cost
from cortex_memory.client.api import Api
from cortex_memory.client.tools import FunctionTool
from cortex_memory.protocol.conversations import Citation, Message, Role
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

    def __init__(self, client: Api, id: str, window: int, resume: bool = False) -> None:
        self.client, self.id, self.window = client, id, window
        self.messages = list(client.messages(id)) if resume else []
        self._folded = 0  # how many messages the outline stands for
        self._outline = ""
        self._shown = self.shown_bytes  # less, until the next fold, if one step alone overfills the window

    @property
    def reply_tokens(self) -> int:
        return self.window // 5

    @property
    def shown_bytes(self) -> int:
        """The most that is shown of one message."""
        return self.window * BYTES_PER_TOKEN // 8

    def add(self, role: Role, text: str, **fields: Any) -> None:
        """Store a message before anything else happens, so that a killed agent loses nothing."""
        text = clean(text)
        parts = (
            [text]
            if size(text) <= MEMORY_BYTES
            else [text[n : n + _PART] for n in range(0, len(text), _PART)]
        )
        for part in parts:
            sent = {"role": role, "text": part, **fields}
            stored = self.client.append(self.id, [sent | {"key": uuid.uuid4().hex}], agent=AGENT)
            self.messages.append(Message(n=stored.messages, **sent))

    def close_open_turn(self) -> None:
        """Servers refuse a call without its result, and many a prompt that follows anything but an answer."""
        if self.messages and (last := self.messages[-1]).role == "assistant" and last.tool:
            text = "Interrupted: this may or may not have run. Check before you repeat it."
            self.add("tool", text, call_id=last.call_id, failed=True)
        if self.messages and self.messages[-1].role != "assistant":
            self.add("assistant", "(This turn was stopped.)")

    def prompt(self, system: str, tools: Sequence[FunctionTool]) -> Prompt:
        room = self.window - self.reply_tokens
        prompt = self._prompt(system, self._folded)
        if cost(prompt, tools) > room:
            self._fold(system, tools, room)
            prompt = self._prompt(system, self._folded)
        while cost(prompt, tools) > room:
            if self._shown < _LEAST_SHOWN:
                raise Invalid(f"{self.window} tokens cannot hold this step. Give the model a larger window.")
            self._shown = self._shown * 3 // 4
            prompt = self._prompt(system, self._folded)
        return prompt

    def _fold(self, system: str, tools: Sequence[FunctionTool], room: int) -> None:
        """Keep about a third of the free room, so that many steps pass before the next fold."""
        outline_tokens = self.window // 10
        fixed = cost(Prompt(system, []), tools)
        self._outline, self._shown = "", self.shown_bytes
        starts = [
            n for n, message in enumerate(self.messages) if n >= self._folded and message.role != "tool"
        ]
        self._folded = starts.pop()
        while starts and cost(self._prompt(system, starts[-1]), tools) <= fixed + (room - fixed) // 3:
            self._folded = starts.pop()
        lines = "\n".join(map(str, outline(self.id, self.messages[: self._folded], outline_tokens)))
        self._outline = f"\n\nEarlier in this conversation (recall a citation to read it exactly):\n{lines}"

    def _prompt(self, system: str, start: int) -> Prompt:
        recent = self.messages[start:]
        if recent and recent[0].role != "user":  # folded in mid-turn: the task stays in view
            recent = [message for message in self.messages[:start] if message.role == "user"][-1:] + recent
        return Prompt(system + self._outline, self._shortened(recent))

    def _shortened(self, messages: Sequence[Message]) -> list[Message]:
        """A long message shows its start and its end, and cites the whole."""
        wholes: list[list[Message]] = []
        for message in messages:
            last = wholes[-1][-1] if wholes else None
            if last and message.call_id and (last.role, last.call_id) == (message.role, message.call_id):
                wholes[-1].append(message)
            else:
                wholes.append([message])
        shown = []
        for parts in wholes:
            first, last = parts[0], parts[-1]
            if len(parts) > 1 or size(first.text) > self._shown:
                half = self._shown // 2 - 100
                mark = f"\n[… cut. The whole is {Citation(self.id, first.n, last.n)} …]\n"
                text = clip(first.text, half, "") + mark + last.text.encode()[-half:].decode(errors="ignore")
                first = first.model_copy(update={"text": text})
            shown.append(first)
        return shown
