"""A stand-in for an OpenAI-compatible chat server, on loopback."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A reply that is sent as it is. Its body is JSON, or pieces of bytes."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


def refusal(status, message, **headers):
    return Raw(status, {"error": {"message": message}}, headers)


ONLY_THOUGHT = Raw(
    200,
    {
        "choices": [{"message": {"content": "", "reasoning": "Hmm"}, "finish_reason": "length"}],
        "usage": {"total_tokens": 100},
    },
)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.paths.append(self.path)
        reply = self._reply(request)
        self.send_response(reply.status)
        is_whole = isinstance(reply.body, dict)
        self.send_header("Content-Type", "application/json" if is_whole else "text/event-stream")
        for name, value in reply.headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        try:
            for piece in [json.dumps(reply.body).encode()] if is_whole else reply.body:
                self.wfile.write(piece)
        except OSError:
            self.server.hung_up.set()

    def _reply(self, request):
        if self.path != self.server.path:
            return self.server.elsewhere
        self.server.requests.append(request)
        reply = self.server.reply(request) if callable(self.server.reply) else self.server.reply
        if reply is None:
            return refusal(404, "no such model")
        if isinstance(reply, Raw):
            return reply
        message = {"content": json.dumps(reply)}
        return Raw(200, {"choices": [{"message": message}], "usage": {"total_tokens": 100}})

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def chat_server():
    """Set its `reply` to what the model says, a `Raw`, None for a failure, or a function of the request.

    It answers at `path`, gives `elsewhere` at any other, and keeps its `requests`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.reply, server.requests = f"http://127.0.0.1:{server.server_port}", None, []
        server.path, server.elsewhere, server.paths = "/v1/chat/completions", refusal(404, "no such path"), []
        server.hung_up = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
