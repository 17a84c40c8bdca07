"""Real servers for tests, from conda-forge, each in a temporary folder."""

import asyncio
import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import asyncpg

from cortex_memory.daemon.postgres import cluster, programs
from cortex_memory.home.folders import default_cache

CACHE = Path(os.environ.get("CORTEX_CACHE") or default_cache())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value


def fetch_value(dsn, query, *arguments):
    """Run one statement on a connection of its own."""

    async def run():
        db = await asyncpg.connect(dsn)
        try:
            return await db.fetchval(query, *arguments)
        finally:
            await db.close()

    return asyncio.run(run())


@contextlib.contextmanager
def postgres():
    """A superuser's DSN: CORTEX_TEST_DSN, or an embedded cluster that is removed afterwards."""
    if dsn := os.environ.get("CORTEX_TEST_DSN"):
        yield dsn
        return
    with tempfile.TemporaryDirectory(prefix="cortex-test-") as home:
        try:
            yield cluster.start(Path(home), CACHE)
        finally:
            cluster.stop(Path(home))


class RedisServer:
    """Keeps its port, and so its `url`, across `stop()` and `start()`."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._process = None

    def start(self):
        program = programs.install(CACHE, ["redis-server"]) / "bin" / "redis-server"
        command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_until(lambda: self._process.poll() is not None or is_listening(self.port))
        assert self._process.poll() is None, "redis-server did not start"

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()


@contextlib.contextmanager
def redis_server():
    """A running `RedisServer` on a free loopback port."""
    server = RedisServer()
    try:
        server.start()
        yield server
    finally:
        server.stop()
