import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cortex_memory.agent.conversation import Conversation
from cortex_memory.agent.loop import Agent, Caps
from cortex_memory.agent.model import Model
from cortex_memory.client.workspace import Workspace


class Script(ThreadingHTTPServer):
    """A streaming chat server. A step is a text, a (tool, arguments) pair, or a function that gives one.

    A list is sent as those deltas, a dict as a reply that is not streamed, and an error as a refusal.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.requests, self.has_tools = deque(), [], True

    @property
    def results(self):
        """What the tools gave, as the last request shows it."""
        return [turn["content"] for turn in self.requests[-1]["messages"] if turn["role"] == "tool"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "tools" in request and not self.server.has_tools:
            return self.send_error(400, explain="This model does not support tools")
        self.server.requests.append(request)
        step = self.server.steps.popleft() if self.server.steps else "Done."
        step = step(request) if callable(step) else step
        if step is None:
            return None
        if isinstance(step, Exception):
            return self.send_error(400, explain=str(step))
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if type(step) is dict else "text/event-stream")
        self.end_headers()
        if isinstance(step, dict):
            return self.wfile.write(json.dumps({"choices": [step]}).encode())
        if isinstance(step, list):
            deltas = step
        elif isinstance(step, str):
            deltas = [{"content": step[:2]}, {"content": step[2:]}]
        else:
            arguments = step[1] if isinstance(step[1], str) else json.dumps(step[1])
            parts = ({"name": step[0], "arguments": arguments[:3]}, {"arguments": arguments[3:]})
            deltas = [{"tool_calls": [{"index": 0, "function": part}]} for part in parts]
        for delta in deltas:
            self.wfile.write(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode())
        return self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def script(monkeypatch):
    with Script() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("CORTEX_LLM_URL", server.url)
        yield server
        server.shutdown()


@pytest.fixture
def agent(script, cortex, repo):
    """An agent in this process, which may run any command."""
    repo.commit("Start", {"a.py": "def one():\n    return 1\n", "b.py": "B = 1\n"})
    return Agent(
        Workspace(repo.path, repo.path, cortex),
        Model(script.url, "scripted"),
        Conversation(cortex, "talk", 8000),
        Caps(steps=20, tokens=10**6),
        may_run=lambda _: True,
        show=lambda _: None,
    )
