"""The optional chat model: any OpenAI-compatible server, held to a JSON schema and a daily token budget."""

from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.home.settings import Settings
from cortex_memory.home.tokens import is_loopback
from cortex_memory.protocol import limits
from cortex_memory.protocol.redaction import clean

Shape = TypeVar("Shape", bound=BaseModel)

_RESERVE = """
INSERT INTO model_usage AS used SELECT $1, $2::bigint WHERE $2 <= $3::bigint
ON CONFLICT (day) DO UPDATE SET tokens = used.tokens + $2 WHERE used.tokens + $2 <= $3 RETURNING true
"""
_CORRECT = "UPDATE model_usage SET tokens = tokens + $2 WHERE day = $1"
_tls = cache(httpx.create_ssl_context)


class BudgetSpent(ModelDown):
    """No more today."""


class BadReply(ModelDown):
    """The server works, but this prompt got nothing usable from it, and would not on another try."""


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message


class _Usage(BaseModel):
    total_tokens: int


class _Completion(BaseModel):
    choices: list[_Choice]
    usage: _Usage | None = None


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
    today = datetime.now(UTC).date()
    # The worst case is taken first, so that calls at the same time cannot overdraw the budget together.
    reserved = limits.tokens(task + material) + max_tokens
    if not await db.fetchval(_RESERVE, today, reserved, settings.llm_daily_tokens):
        raise BudgetSpent(
            f"The chat model's {settings.llm_daily_tokens} tokens for today are spent. "
            "Wait for midnight UTC, or raise CORTEX_LLM_DAILY_TOKENS."
        )
    schema = {"name": shape.__name__.lower(), "schema": shape.model_json_schema()}
    request = {
        "model": settings.llm_model or "default",
        "messages": [{"role": "system", "content": task}, {"role": "user", "content": material}],
        "response_format": {"type": "json_schema", "json_schema": schema},
        "max_tokens": max_tokens,
        "temperature": 0,
    }
    used = 0
    try:
        reply = await _post(settings, request, seconds)
        used = reply.usage.total_tokens if reply.usage else reserved
        return shape.model_validate_json("".join(choice.message.content or "" for choice in reply.choices))
    except httpx.ReadTimeout:
        used = reserved  # the server did the work
        raise ModelDown(f"The chat model gave no reply in {seconds:g} s. Try a smaller one.") from None
    except httpx.HTTPError as error:
        raise ModelDown(f"No chat model answers ({type(error).__name__}). Check CORTEX_LLM_URL.") from None
    except ValidationError:
        raise BadReply("The chat model's reply was not in the form asked for.") from None
    finally:
        await db.execute(_CORRECT, today, used - reserved)


async def _post(settings: Settings, request: dict[str, Any], seconds: float) -> _Completion:
    url = f"{(settings.llm_url or '').removesuffix('/v1')}/v1/chat/completions"
    timeout = httpx.Timeout(seconds, connect=3)
    async with httpx.AsyncClient(trust_env=not is_loopback(url), verify=_tls(), timeout=timeout) as http:
        headers = {"Authorization": f"Bearer {settings.llm_key}"} if settings.llm_key else {}
        response = await http.post(url, json=request, headers=headers)
    try:
        return _Completion.model_validate_json(response.content)
    except ValidationError:
        raise ModelDown(
            f"The chat server answered {response.status_code}: {limits.clip(clean(response.text), 200)} "
            "Check CORTEX_LLM_URL and CORTEX_LLM_MODEL."
        ) from None
