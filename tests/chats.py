"""A stand-in for an OpenAI-compatible chat server, on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        message = {"content": json.dumps(self.server.reply)}
        completion = {"choices": [{"message": message}], "usage": {"total_tokens": 100}}
        works = self.path == "/v1/chat/completions" and self.server.reply is not None
        self.send_response(200 if works else 404)
        self.end_headers()
        self.wfile.write(json.dumps(completion if works else {"error": "no such model"}).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def chat_server():
    """Set its `reply` to what the model says, or to None for a failure. It keeps its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.reply, server.requests = f"http://127.0.0.1:{server.server_port}", None, []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
