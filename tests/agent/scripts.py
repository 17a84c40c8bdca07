"""A chat server that says what a test has told it to."""

import contextlib
import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from tests.servers import wait_until


class Script(ThreadingHTTPServer):
    """A streaming chat server. A step is a text, a (tool, arguments) pair, or a function that gives one.

    A list is sent as those deltas, and a function among them is called between two. A dict is a reply that is
    not streamed, and an error is a refusal.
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
            if callable(delta):
                delta()
                continue
            self.wfile.write(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode())
        return self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def scripted():
    with Script() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


# `timeout` leaves the shell's process group, as many test runners' workers do.
LONG_COMMAND = ("shell", {"command": "timeout 200 sh -c 'echo $$ > pid; exec sleep 200'; touch late"})


def long_command(repo):
    """The process of `LONG_COMMAND`, once it runs."""
    file = repo.path / "pid"
    wait_until(lambda: file.exists() and file.read_text().endswith("\n"))
    return psutil.Process(int(file.read_text()))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
