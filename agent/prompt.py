"""Messages as a chat request. Pure: the same messages always give the same bytes, for the server's cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cortex_memory.agent.events import message_arguments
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
        return _with_tool_calls(prompt, tools)
    return _with_json_replies(prompt, tools)


def cost(prompt: Prompt, tools: Sequence[FunctionTool]) -> int:
    """Tokens, estimated high: many models spend one on each digit. Native tools are the longer way."""
    sent = json.dumps(_with_tool_calls(prompt, tools), ensure_ascii=False)
    digits = sum(map(sent.count, "0123456789"))
    return digits + (size(sent) - digits) // BYTES_PER_TOKEN


def _with_tool_calls(prompt: Prompt, tools: Sequence[FunctionTool]) -> dict[str, Any]:
    turns: list[dict[str, Any]] = [{"role": "system", "content": prompt.system}]
    for message in prompt.messages:
        if message.role == "tool":
            turns.append({"role": "tool", "tool_call_id": message.call_id, "content": message.text})
        elif not message.tool:
            turns.append({"role": message.role, "content": message.text})
        else:
            # Chat templates want words and the call that follows them in one turn.
            if turns[-1]["role"] != "assistant" or "tool_calls" in turns[-1]:
                turns.append({"role": "assistant", "content": ""})
            # Servers refuse a history that holds a call whose arguments are not a JSON object.
            arguments = json.dumps(message_arguments(message), ensure_ascii=False)
            function = {"name": message.tool, "arguments": arguments}
            turns[-1]["tool_calls"] = [{"id": message.call_id, "type": "function", "function": function}]

    offered = []
    for tool in tools:
        described = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        offered.append({"type": "function", "function": described})
    return {"messages": turns, "tools": offered}


def _with_json_replies(prompt: Prompt, tools: Sequence[FunctionTool]) -> dict[str, Any]:
    listing = "".join(f"- {tool.name}({', '.join(tool.parameters)}): {tool.description}\n" for tool in tools)
    turns = [{"role": "system", "content": f"{_JSON_RULES}{listing}\n{prompt.system}".lstrip()}]
    for message in prompt.messages:
        if message.role == "tool":
            turns.append({"role": "user", "content": f"Result:\n{message.text}"})
        elif message.role == "user":
            turns.append({"role": "user", "content": message.text})
        elif message.tool:
            turns.append(_step(message.tool, message_arguments(message)))
        else:
            turns.append(_step(ANSWER, {"text": message.text}))

    choices = [_choice(tool.name, tool.schema) for tool in tools] + [_choice(ANSWER, _TEXT)]
    schema = {"name": "step", "schema": {"anyOf": choices}}
    return {"messages": turns, "response_format": {"type": "json_schema", "json_schema": schema}}


def _step(tool: str, arguments: dict[str, object]) -> dict[str, str]:
    said = json.dumps({"tool": tool, "arguments": arguments}, ensure_ascii=False)
    return {"role": "assistant", "content": said}


def _choice(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    properties = {"tool": {"enum": [name]}, "arguments": arguments}
    return {"type": "object", "properties": properties, "required": ["tool", "arguments"]}
