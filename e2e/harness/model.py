"""A scripted stand-in for the model APIs of Anthropic, OpenAI and Google. It records what it is sent."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


class Call:
    """A step that calls a tool. `tool` may leave out the prefix that a client gives to MCP tools."""

    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments = tool, arguments
        self.id = f"call_{uuid4().hex}"

    def name_in(self, request):
        """The full name under which the client offered the tool."""
        tools = [inner for tool in request["tools"] for inner in tool.get("functionDeclarations", [tool])]
        names = [tool.get("function", tool).get("name", "") for tool in tools]
        if self.tool in names:
            return self.tool
        return next((name for name in names if name.endswith((f"_{self.tool}", f"-{self.tool}"))), self.tool)


class Script(Call):
    """A step in Codex's code mode: JavaScript that calls one tool, and prints what it answers."""

    def __init__(self, tool, argument):
        super().__init__("exec")
        self.code = f"text(await tools.{tool}({json.dumps(argument)}));"


class Model(ThreadingHTTPServer):
    """Answers each request that offers tools with the next step, then with "Done."

    A step is a `Call`, a text that ends the turn, or a function from the request to one of those.
    """

    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = deque(steps)
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def step_for(self, request):
        # A side request, such as for the conversation's title. In code mode, Codex names no tools either.
        if not request.get("tools") and "input" not in request:
            return "Done."
        self.requests.append(request)
        step = self.steps.popleft() if self.steps else "Done."
        return step(request) if callable(step) else step


def text_of(value):
    """Every string in a request, or in a part of one, a line each."""
    if isinstance(value, dict | list):
        return "\n".join(filter(None, map(text_of, value.values() if isinstance(value, dict) else value)))
    return value if isinstance(value, str) else ""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        dialect = next((speak for end, speak in DIALECTS.items() if route.endswith(end)), None)
        if not dialect:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(self.server.step_for(request), request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def _anthropic(step, request):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": step.id, "name": step.name_in(request), "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid4().hex}", "role": "assistant", "model": request["model"], "usage": usage}
    yield {"type": "message_start", "message": message | {"type": "message", "content": []}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _openai_responses(step, request):
    if isinstance(step, Script):
        item = {"type": "custom_tool_call", "call_id": step.id, "name": "exec", "input": step.code}
    elif isinstance(step, Call):
        item = {"type": "function_call", "call_id": step.id, "name": step.tool}
        item["arguments"] = json.dumps(step.arguments)
        if step.tool not in [tool.get("name") for tool in request["tools"]]:
            item["namespace"] = "mcp__cortex"
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    response = {"id": f"resp_{uuid4().hex}"}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _openai_chat(step, request):
    if isinstance(step, Call):
        function = {"name": step.name_in(request), "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": step.id, "type": "function", "function": function}
        delta, stop = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, stop = {"content": step}, "stop"
    yield {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": stop}]}


def _google(step, request):
    if isinstance(step, Call):
        part = {"functionCall": {"id": step.id, "name": step.name_in(request), "args": step.arguments}}
    else:
        part = {"text": step}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


DIALECTS = {
    "/messages": _anthropic,
    "/responses": _openai_responses,
    "/chat/completions": _openai_chat,
    ":streamGenerateContent": _google,
}
