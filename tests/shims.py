"""The real `cortex mcp`, driven over its pipes as a client drives it."""

import itertools
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

COMMAND = [sys.executable, "-m", "cortex_memory.cli", "mcp"]


class Shim:
    """`with Shim(folder) as shim`. Every line that it prints must be JSON-RPC."""

    def __init__(self, cwd, *arguments, env=None, command=COMMAND, name="test-agent", capabilities=None):
        self.name, self.capabilities = name, capabilities or {}
        self.process = subprocess.Popen(
            [*command, *arguments],
            cwd=cwd,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ids = itertools.count()

    def __enter__(self):
        hello = {"name": self.name, "version": "1"}
        self.hello = self.request(
            "initialize", protocolVersion="2025-11-25", capabilities=self.capabilities, clientInfo=hello
        )
        self.send(method="notifications/initialized")
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.stdin.close()

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        """The result, or the error."""
        id = next(self._ids)
        self.send(id=id, method=method, params=params)
        reply = json.loads(self.process.stdout.readline())
        assert reply["id"] == id
        return reply.get("result") or reply["error"]

    def call(self, tool, /, fails=False, **arguments):
        """A tool's text."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert result.get("isError", False) is fails and "content" in result, result
        assert "structuredContent" not in result, "clients would drop the text"
        return result["content"][0]["text"]


@asynccontextmanager
async def http_client(url, token):
    """The SDK's client on `cortex mcp --http`."""
    import httpx2  # the SDK is slow to load, and few tests need it
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client
