"""A chat model behind an OpenAI-compatible server, streamed."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx

from cortex_memory.agent.prompt import ANSWER, Prompt, request_body
from cortex_memory.client.tools import FunctionTool
from cortex_memory.home.tokens import is_loopback
from cortex_memory.protocol.errors import Invalid, TooLarge, Unavailable
from cortex_memory.protocol.limits import clip

TIMEOUT = httpx.Timeout(600, connect=5)  # a small machine reads a long prompt slowly
_OVERFLOW = re.compile(r"context[ _](?:size|length|window)", re.IGNORECASE)


@dataclass
class Call:
    tool: str = ""
    arguments: str = ""  # as the model wrote them: not always JSON
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:9])


@dataclass
class Answer:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    tokens: int = 0  # of prompt and reply, if the server says


@dataclass
class Model:
    url: str
    name: str
    key: str | None = None
    calls_tools: bool = True  # if not, each reply is JSON that a schema constrains

    def complete(
        self, prompt: Prompt, tools: Sequence[FunctionTool], max_tokens: int, show: Callable[[str], None]
    ) -> Answer:
        body = request_body(prompt, tools, self.calls_tools) | {"model": self.name, "max_tokens": max_tokens}
        try:
            answer = _gather(self._stream(body), show if self.calls_tools else lambda _: None)
        except Invalid as error:
            if _OVERFLOW.search(str(error)):
                raise TooLarge(str(error)) from None
            if not self.calls_tools or "tool" not in str(error).lower():
                raise
            self.calls_tools = False
            return self.complete(prompt, tools, max_tokens, show)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Unavailable(f"{self.url} does not answer as an OpenAI server does ({error!r}).") from None
        if not self.calls_tools:
            answer = _from_json(answer)
            show(answer.text)
        return answer

    def _stream(self, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        url = (self.url if httpx.URL(self.url).path != "/" else f"{self.url}/v1") + "/chat/completions"
        body = body | {"stream": True, "stream_options": {"include_usage": True}}
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        try:
            with httpx.stream(
                "POST", url, json=body, headers=headers, timeout=TIMEOUT, trust_env=not is_loopback(url)
            ) as reply:
                if not reply.is_success:
                    reason = clip(reply.read().decode(errors="replace"), 400)
                    raise Invalid(f"The model's server answered {reply.status_code}: {reason}")
                if "event-stream" not in reply.headers.get("content-type", "text/event-stream"):
                    yield json.loads(reply.read())  # a server that does not stream
                    return
                for line in reply.iter_lines():
                    if line.startswith("data:") and line[5:].strip() not in ("", "[DONE]"):
                        yield json.loads(line[5:])
        except httpx.HTTPError as error:
            raise Unavailable(f"No answer from {url} ({error}). Start it, or check CORTEX_LLM_URL.") from None


def _gather(chunks: Iterator[dict[str, Any]], show: Callable[[str], None]) -> Answer:
    answer = Answer()
    calls: dict[tuple[int, str], Call] = {}
    ids: dict[int, str] = {}  # some servers give every call the same index, and tell them apart by id
    for chunk in chunks:
        if "error" in chunk:
            raise Unavailable(f"The model's server failed: {clip(str(chunk['error']), 400)}")
        answer.tokens = (chunk.get("usage") or {}).get("total_tokens", answer.tokens)
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or choice.get("message") or {}
            if text := delta.get("content"):
                answer.text += text
                show(text)
            for place, part in enumerate(delta.get("tool_calls") or ()):
                index, function = part.get("index", place), part.get("function") or {}
                ids[index] = part.get("id") or ids.get(index, "")
                call = calls.setdefault((index, ids[index]), Call())
                call.tool = function.get("name") or call.tool
                call.arguments += function.get("arguments") or ""
            if choice.get("finish_reason") == "length" and not (answer.text.strip() or calls):
                raise Unavailable("The model spent its whole reply on thinking. Give it a larger window.")
    answer.calls = list(calls.values())
    return answer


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
