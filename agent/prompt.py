"""Messages as a chat request. Pure: the same messages always give the same bytes, for the server's cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cortex_memory.client.tools import FunctionTool
from cortex_memory.protocol.conversations import Message
from cortex_memory.protocol.limits import size

ANSWER = "answer"
BYTES_PER_TOKEN = 3  # code and JSON take more tokens than prose
_TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
_JSON_RULES = f"""
Reply with one JSON object: {{"tool": NAME, "arguments": {{...}}}}.
To finish, or to ask the user: {{"tool": "{ANSWER}", "arguments": {{"text": "..."}}}}. The tools:
"""


@dataclass(frozen=True)
class Prompt:
    system: str
    messages: Sequence[Message]


def request_body(prompt: Prompt, tools: Sequence[FunctionTool], calls_tools: bool) -> dict[str, Any]:
    if calls_tools:
        functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in tools]
        offer: dict[str, Any] = {"tools": [{"type": "function", "function": f} for f in functions]}
        system = prompt.system
    else:
        choices = [_choice(tool.name, tool.schema) for tool in tools] + [_choice(ANSWER, _TEXT)]
        schema = {"name": "step", "schema": {"anyOf": choices}}
        offer = {"response_format": {"type": "json_schema", "json_schema": schema}}
        listing = "".join(f"- {t.name}({', '.join(t.parameters)}): {t.description}\n" for t in tools)
        system = f"{_JSON_RULES}{listing}\n{prompt.system}".lstrip()
    turns: list[dict[str, Any]] = [{"role": "system", "content": system}]
    for turn in map(_native if calls_tools else _as_json, prompt.messages):
        if (
            "tool_calls" in turn
            and turns[-1].keys() == {"role", "content"}
            and turns[-1]["role"] == "assistant"
        ):
            turn["content"] = turns.pop()["content"]  # chat templates want words and their call in one turn
        turns.append(turn)
    return {"messages": turns, **offer}


def cost(prompt: Prompt, tools: Sequence[FunctionTool]) -> int:
    """Tokens, estimated high: many models spend one on each digit. Native tools are the longer way."""
    sent = json.dumps(request_body(prompt, tools, True), ensure_ascii=False)
    digits = sum(map(sent.count, "0123456789"))
    return digits + (size(sent) - digits) // BYTES_PER_TOKEN


def _choice(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    properties = {"tool": {"enum": [name]}, "arguments": arguments}
    return {"type": "object", "properties": properties, "required": ["tool", "arguments"]}


def _arguments(call: Message) -> Any:
    """Servers refuse a history that holds a call whose arguments are not a JSON object."""
    try:
        arguments = json.loads(call.text)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"text": call.text}


def _native(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if not message.tool:
        return {"role": message.role, "content": message.text}
    function = {"name": message.tool, "arguments": json.dumps(_arguments(message), ensure_ascii=False)}
    call = {"id": message.call_id, "type": "function", "function": function}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


def _as_json(message: Message) -> dict[str, Any]:
    if message.role != "assistant":
        lead = "Result:\n" if message.role == "tool" else ""
        return {"role": "user", "content": lead + message.text}
    step = {
        "tool": message.tool or ANSWER,
        "arguments": _arguments(message) if message.tool else {"text": message.text},
    }
    return {"role": "assistant", "content": json.dumps(step, ensure_ascii=False)}
