"""Serves one agent over standard input and output, and leaves when that agent does."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from io import BufferedReader
from typing import Any, NoReturn, TextIO, cast

import anyio
import anyio.to_thread
from mcp.server import Server
from mcp.server.stdio import stdio_server

from cortex_memory.client.git.runner import stop_running

_WATCH_SECONDS = 0.5


def serve(server: Server[Any], wire: TextIO, parent: int) -> NoReturn:
    """`wire` is the real standard output, to which nothing else in the process can write."""

    async def run() -> None:
        requests = cast(anyio.AsyncFile[str], _lines())
        async with stdio_server(requests, anyio.wrap_file(wire)) as (read, write):
            await server.run(read, write, server.create_initialization_options())
        _leave()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: _leave())
    threading.Thread(target=_watch, args=[parent], daemon=True).start()
    anyio.run(run)
    _leave()


async def _lines() -> AsyncIterator[str]:
    await anyio.to_thread.run_sync(_drop_abandoned_probe, cast(BufferedReader, sys.stdin.buffer))
    async for raw in anyio.wrap_file(sys.stdin.buffer):
        line = raw.decode(errors="replace")
        # JavaScript clients cut text between the halves of an emoji, and the SDK refuses a lone half.
        if "\\ud" in line or "\\uD" in line:
            with suppress(ValueError, RecursionError):
                line = json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace").decode()
        yield line


def _drop_abandoned_probe(requests: BufferedReader) -> None:
    """Copilot CLI opens with `server/discover`, and sends `initialize` if a slow start leaves it unanswered.

    The SDK would take the first as a choice of protocol and refuse the second, leaving the agent no tools.
    """
    first, _, later = requests.peek().partition(b"\n")
    if b'"server/discover"' in first and b'"initialize"' in later:
        requests.readline()


def _watch(parent: int) -> None:
    """A killed client may leave the pipe open in some other process, so its end is no sure sign."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    _leave()


def _leave() -> NoReturn:
    """At once: a thread that waits for git or for input would hold up an orderly exit."""
    stop_running()
    os._exit(0)
