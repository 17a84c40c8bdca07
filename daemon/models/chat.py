"""The optional chat model, held to a JSON schema and a daily token budget."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.home.settings import Settings
from cortex_memory.home.tokens import is_loopback
from cortex_memory.protocol import limits
from cortex_memory.protocol.chat import Answer, Body, Busy, Chat, GaveUp, Refused
from cortex_memory.protocol.errors import CortexError, TooLarge

Shape = TypeVar("Shape", bound=BaseModel)

THINKING_TOKENS = 4000  # the further room for a model that cannot be told not to think
_RESERVE = """
INSERT INTO model_usage AS used SELECT $1, $2::bigint WHERE $2 <= $3::bigint
ON CONFLICT (day) DO UPDATE SET tokens = used.tokens + $2 WHERE used.tokens + $2 <= $3 RETURNING true
"""
_CORRECT = "UPDATE model_usage SET tokens = tokens + $2 WHERE day = $1"


class BudgetSpent(ModelDown):
    """No more today."""


class RateLimited(ModelDown):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = min(seconds, 24 * 3600)


class BadReply(ModelDown):
    """The server works, but the model gave nothing usable for this prompt."""


class NoReply(ModelDown):
    """The server refused this prompt, or took too long. The fault may be the prompt's or the server's."""


async def complete(
    db: Db,
    settings: Settings,
    task: str,
    material: str,
    shape: type[Shape],
    *,
    max_tokens: int,
    seconds: float,
) -> Shape:
    """The model's reply to `material`, or `ModelDown`. Never call it inside a transaction."""
    schema = {"name": shape.__name__.lower(), "schema": shape.model_json_schema()}
    request = {
        "messages": [{"role": "system", "content": task}, {"role": "user", "content": material}],
        "response_format": {"type": "json_schema", "json_schema": schema},
        "temperature": 0,
        "reasoning_effort": "none",  # thinking counts against `max_tokens`, and Ollama has it on by default
    }
    try:
        async with asyncio.timeout(seconds):
            answer = await _within_budget(db, settings, request, max_tokens, patience=seconds / 10)
            if answer.cut_short:
                with suppress(BudgetSpent):  # the budget may never hold this, so the first reply stands
                    more = max_tokens + THINKING_TOKENS
                    answer = await _within_budget(db, settings, request, more, patience=seconds / 10)
    except TimeoutError:
        raise NoReply(f"The chat model gave no reply in {seconds:g} s. Try a smaller one.") from None
    if answer.only_thought:
        raise BadReply("The chat model spent all of its tokens on thinking. Choose one that thinks less.")
    try:
        return shape.model_validate_json(answer.text)
    except ValidationError:
        raise BadReply("The chat model's reply was not in the form asked for.") from None


async def _within_budget(
    db: Db, settings: Settings, request: Body, max_tokens: int, patience: float
) -> Answer:
    today = datetime.now(UTC).date()
    # The worst case is taken first, so that calls at the same time cannot overdraw the budget together.
    reserved = max_tokens + sum(limits.tokens(message["content"]) for message in request["messages"])
    if not await db.fetchval(_RESERVE, today, reserved, settings.llm_daily_tokens):
        raise BudgetSpent(
            f"The chat model's {settings.llm_daily_tokens} tokens for today are spent. "
            "Wait for midnight UTC, or raise CORTEX_LLM_DAILY_TOKENS."
        )
    chat = _chat(settings.llm_url, settings.llm_model, settings.llm_key)
    try:
        # A call that runs out of time keeps what it reserved: the server did the work.
        answer = await chat.complete(request | {"max_tokens": max_tokens}, patience=patience)
    except CortexError as error:
        await db.execute(_CORRECT, today, -reserved)
        if isinstance(error, Refused | TooLarge | GaveUp):
            raise NoReply(str(error)) from None
        if isinstance(error, Busy):
            raise RateLimited(str(error), error.seconds or 0) from None
        raise ModelDown(str(error)) from None
    if answer.tokens:
        await db.execute(_CORRECT, today, answer.tokens - reserved)
    return answer


@cache
def _chat(url: str, model: str | None, key: str | None) -> Chat:
    """Kept, because it remembers what the server accepts."""
    return Chat(url, model, key, use_proxy=not is_loopback(url))
