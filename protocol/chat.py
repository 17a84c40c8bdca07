"""The one client of an OpenAI-compatible chat server. The daemon and the local agent both use it.

To stop a reply, cancel the task that awaits it. That closes the connection, so the server stops working too.
"""

import asyncio
import json
import re
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from cortex_memory.protocol.errors import CortexError, Invalid, TooLarge, Unavailable
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.redaction import clean

Body = dict[str, Any]

READ_SECONDS = 600  # a small machine reads a long prompt slowly
_BUSY = (429, 503, 529)
_GAVE_UP = (408, 502, 504)
_BAD_REQUEST = (400, 413, 422)
_OVERFLOW = re.compile(r"context[ _](?:size|length|window)", re.IGNORECASE)
_FLAGGED = re.compile(r"flagged|moderation", re.IGNORECASE)
_tls = cache(httpx.create_ssl_context)


class Refused(Invalid):
    """The server will not answer this request. It may answer another."""


class Busy(Unavailable):
    """The server asks to be left alone for `seconds`, if it says how long."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = seconds


class GaveUp(Busy):
    """A gateway got no reply from its model. The model may be down, or fail on this one prompt."""


class Denied(Unavailable):
    """The key is wrong, or its account has run out."""


class NoSuchAddress(Unavailable):
    """Something answers there, but it knows no such path or model, or does not speak the protocol."""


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
    cut_short: bool = False  # it reached `max_tokens`

    @property
    def only_thought(self) -> bool:
        """Whether a reasoning model spent all of its tokens before it said anything."""
        return self.cut_short and not self.text.strip() and not self.calls


def addresses(url: str) -> list[httpx.URL]:
    """Where the chat route of the server at `url` may be, the likeliest first.

    A bare host has it under /v1. Any other path may lack the /v1 or not: for `https://host/api`, OpenRouter
    has /api/v1/chat/completions and Open WebUI has /api/chat/completions.
    """
    base = httpx.URL(url)
    path = base.path.rstrip("/").removesuffix("/chat/completions")
    if path.endswith("/v1"):
        folders = [path]
    elif path:
        folders = [path, f"{path}/v1"]
    else:
        folders = ["/v1"]
    return [base.copy_with(path=f"{folder}/chat/completions") for folder in folders]


class Chat:
    """One model on one server. It remembers which address answers, and which fields the server refuses.

    It holds no connection between calls, so any thread and any event loop may use it.
    """

    def __init__(self, url: str, model: str | None, key: str | None, *, use_proxy: bool) -> None:
        self.model = model or "default"
        self._addresses = addresses(url)
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._use_proxy = use_proxy
        self._refusals: list[str] = []  # the fields that the server has objected to, in order

    async def complete(
        self,
        request: Body,
        *,
        patience: float,
        on_text: Callable[[str], None] | None = None,
        on_wait: Callable[[float], None] | None = None,
    ) -> Answer:
        """The reply to `request`, which is a chat completion's body without `model` and `stream`.

        With `on_text` the reply is streamed, and each piece is passed to it. A busy server is waited for,
        up to `patience` seconds in all; `on_wait` hears the length of each wait.
        """
        body = request | {"model": self.model}
        if on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        backoff = 1.0
        while True:
            try:
                return await self._at_any_address(body, on_text)
            except Busy as busy:
                wait = max(busy.seconds or 0, backoff)
                if wait > patience:
                    raise
            if on_wait:
                on_wait(wait)
            await asyncio.sleep(wait)
            patience -= wait
            backoff *= 2

    async def _at_any_address(self, body: Body, on_text: Callable[[str], None] | None) -> Answer:
        failures: list[CortexError] = []
        for address in self._addresses:
            try:
                answer = await self._as_accepted(address, body, on_text)
            except (NoSuchAddress, Refused, Denied, Busy) as error:  # a wrong path may get any status
                failures.append(error)
            else:
                self._addresses = [address]
                return answer
        # "No such path" from the wrong address must not hide what the right one said.
        raise min(failures, key=lambda error: isinstance(error, NoSuchAddress))

    async def _as_accepted(
        self, address: httpx.URL, body: Body, on_text: Callable[[str], None] | None
    ) -> Answer:
        """Send `body`, and send it again without each optional field that the server objects to."""
        refusals = list(self._refusals)
        while True:
            sent = _without(body, refusals)
            try:
                answer = await self._post(address, sent, on_text)
            except Refused as error:
                refusal = _objection(sent, str(error))
                if not refusal:
                    raise
                refusals.append(refusal)
            else:
                self._refusals = refusals  # only now is it known that these were the cause
                return answer

    async def _post(self, address: httpx.URL, body: Body, on_text: Callable[[str], None] | None) -> Answer:
        where = f"{address.netloc.decode()}{address.path}"  # without a password or a query
        timeout = httpx.Timeout(READ_SECONDS, connect=5)
        try:
            async with (
                httpx.AsyncClient(trust_env=self._use_proxy, verify=_tls(), timeout=timeout) as http,
                http.stream("POST", address, json=body, headers=self._headers) as reply,
            ):
                if not reply.is_success:
                    await reply.aread()
                    raise _failure(reply)
                async with aclosing(_chunks(reply, body.get("stream", False))) as chunks:
                    return await _gather(chunks, on_text)
        except httpx.HTTPError as error:
            raise Unavailable(
                f"No answer from {where} ({type(error).__name__}). Start it, or check CORTEX_LLM_URL."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise NoSuchAddress(
                f"{where} does not answer as a chat server does. Check CORTEX_LLM_URL."
            ) from None


def _failure(reply: httpx.Response) -> CortexError:
    status = reply.status_code
    said = f"The chat server answered {status}: {clip(' '.join(clean(reply.text).split()), 400)}"
    if status == 403 and _FLAGGED.search(reply.text):  # OpenRouter, for a prompt that moderation stops
        return Refused(said)
    # OpenAI answers 429 for an empty account too, and no wait mends that.
    if status in (401, 402, 403) or "insufficient_quota" in reply.text:
        return Denied(f"{said} Check CORTEX_LLM_KEY and its account.")
    if status in (*_BUSY, *_GAVE_UP):
        kind = Busy if status in _BUSY else GaveUp
        return kind(f"{said} Try again later.", _retry_after(reply.headers.get("retry-after", "")))
    if _OVERFLOW.search(reply.text):
        return TooLarge(said)
    if status in _BAD_REQUEST or status >= 500:
        return Refused(said)
    return NoSuchAddress(f"{said} Check CORTEX_LLM_URL and CORTEX_LLM_MODEL.")


def _retry_after(header: str) -> float | None:
    """The header gives seconds, or a date."""
    if re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", header):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return None


def _objection(sent: Body, error: str) -> str | None:
    """The optional field of `sent` that the server's `error` is about, if any."""
    if "max_tokens" in sent and "max_completion_tokens" in error:
        return "max_tokens"
    if "temperature" in sent and "temperature" in error:
        return "temperature"
    if "stream_options" in sent and re.search(r"\bstream_options\b", error):
        return "stream_options"
    if "stream" in sent and re.search(r"\bstream(ing)?\b", error):
        return "stream"
    if sent.get("reasoning_effort") == "none" and re.search(r"\blow\b", error):
        return "no_reasoning"  # the model cannot stop thinking, and lists the efforts that it has
    if "reasoning_effort" in sent:
        return "reasoning_effort"  # many servers do not know this field, and not all of them name it
    return None


def _without(body: Body, refusals: list[str]) -> Body:
    """`body` as a server that has made these objections takes it."""
    sent = dict(body)
    if "max_tokens" in refusals and "max_tokens" in sent:
        sent["max_completion_tokens"] = sent["max_tokens"]  # Ollama knows only the older name
    if "no_reasoning" in refusals and "reasoning_effort" in sent:
        sent["reasoning_effort"] = "low"
    if "stream" in refusals:
        sent.pop("stream_options", None)
    for name in refusals:
        sent.pop(name, None)
    return sent


async def _chunks(reply: httpx.Response, asked_to_stream: bool) -> AsyncGenerator[Body, None]:
    """The JSON objects of a reply: one, or one for each server-sent event."""
    if not asked_to_stream or "event-stream" not in reply.headers.get("content-type", "event-stream"):
        yield json.loads(await reply.aread())
        return
    # Not `aiter_lines`: it also ends a line at U+2028, which JSON may hold as it is.
    unfinished = b""
    async for received in reply.aiter_bytes():
        *lines, unfinished = (unfinished + received).split(b"\n")
        for line in lines:
            if chunk := _event(line):
                yield chunk
    if chunk := _event(unfinished):
        yield chunk


def _event(line: bytes) -> Body | None:
    data = line.removeprefix(b"data:").strip()
    if not data.startswith(b"{"):  # a comment, another field, or [DONE]
        return None
    chunk: Body = json.loads(data)
    return chunk


async def _gather(chunks: AsyncIterator[Body], on_text: Callable[[str], None] | None) -> Answer:
    answer = Answer()
    calls: dict[tuple[int, str], Call] = {}
    ids: dict[int, str] = {}  # some servers give every call the same index, and tell them apart by id
    has_choices = False
    async for chunk in chunks:
        if chunk.get("error"):
            # Once it has begun, a reply must not be asked for again: its text has been passed on.
            failure = Unavailable if has_choices else Refused
            raise failure(f"The chat server failed: {clip(clean(str(chunk['error'])), 400)}")
        answer.tokens = int((chunk.get("usage") or {}).get("total_tokens") or answer.tokens)
        for choice in chunk.get("choices") or ():
            has_choices = True
            delta = choice.get("delta") or choice.get("message") or {}
            if text := delta.get("content"):
                answer.text += text
                if on_text:
                    on_text(text)
            for place, part in enumerate(delta.get("tool_calls") or ()):
                index, function = part.get("index", place), part.get("function") or {}
                ids[index] = part.get("id") or ids.get(index, "")
                call = calls.setdefault((index, ids[index]), Call())
                call.tool = function.get("name") or call.tool
                call.arguments += function.get("arguments") or ""
            if choice.get("finish_reason") == "length":
                answer.cut_short = True
    if not has_choices:
        raise ValueError("no choices")
    answer.calls = list(calls.values())
    return answer
