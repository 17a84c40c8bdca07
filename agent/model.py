"""The agent's model: calls tools natively if it can, and through a JSON schema if not."""

import asyncio
import json
import threading
from collections.abc import Callable, Sequence

from cortex_memory.agent.events import Event, Stopped
from cortex_memory.agent.prompt import ANSWER, Prompt, request_body
from cortex_memory.client.tools import FunctionTool
from cortex_memory.home.tokens import is_loopback
from cortex_memory.protocol.chat import Answer, Body, Call, Chat, NoSuchAddress, Refused
from cortex_memory.protocol.errors import Unavailable

PATIENCE_SECONDS = 180  # for a busy server: limits by the minute pass well within it


Show = Callable[[Event], None]


class Model:
    def __init__(self, url: str, name: str, key: str | None = None, calls_tools: bool = True) -> None:
        self.name = name
        self.calls_tools = calls_tools  # if not, each reply is JSON that a schema constrains
        self._chat = Chat(url, name, key, use_proxy=not is_loopback(url))
        self._may_think = True

    def complete(
        self,
        prompt: Prompt,
        tools: Sequence[FunctionTool],
        max_tokens: int,
        show: Show,
        stop: threading.Event,
    ) -> Answer:
        """Raises `Stopped` as soon as another thread, or a signal, sets `stop`."""
        request = request_body(prompt, tools, self.calls_tools) | {"max_tokens": max_tokens}
        if not self._may_think:
            request["reasoning_effort"] = "none"
        try:
            answer = asyncio.run(self._until_stopped(request, show, stop))
        except (Refused, NoSuchAddress) as error:  # OpenRouter says it with a 404
            if not self.calls_tools or "tool" not in str(error).lower():
                raise
            self.calls_tools = False
            return self.complete(prompt, tools, max_tokens, show, stop)
        if answer.only_thought:
            if not self._may_think:
                raise Unavailable("The model spent its whole reply on thinking. Give it a larger window.")
            self._may_think = False
            return self.complete(prompt, tools, max_tokens, show, stop)
        if not self.calls_tools:
            answer = _from_json(answer)
            show(Event("text", answer.text))
        return answer

    async def _until_stopped(self, request: Body, show: Show, stop: threading.Event) -> Answer:
        def show_wait(seconds: float) -> None:
            show(Event("notice", f"The model's server is busy. Trying again in {seconds:.0f} s."))

        def show_text(piece: str) -> None:
            if self.calls_tools:  # JSON is shown once it is whole
                show(Event("text", piece))

        reply = asyncio.create_task(
            self._chat.complete(request, patience=PATIENCE_SECONDS, on_text=show_text, on_wait=show_wait)
        )
        while not reply.done():
            if stop.is_set():
                raise Stopped("Stopped.")  # on its way out, `asyncio.run` cancels the request
            await asyncio.wait([reply], timeout=0.05)
        return reply.result()


def _from_json(answer: Answer) -> Answer:
    """A reply that breaks the schema becomes a call to no tool, which earns the model a correction."""
    try:
        said = json.loads(answer.text)
        if said["tool"] == ANSWER:
            return Answer(str(said["arguments"]["text"]), tokens=answer.tokens)
        call = Call(str(said["tool"]), json.dumps(said.get("arguments", {}), ensure_ascii=False))
    except (ValueError, LookupError, TypeError):
        call = Call("", answer.text)
    return Answer(calls=[call], tokens=answer.tokens)
