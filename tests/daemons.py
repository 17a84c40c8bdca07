"""A real daemon in a thread of the test process, on a database of its own."""

import asyncio
import contextlib
import socket
import threading
import uuid
from concurrent.futures import Future
from urllib.parse import urlsplit

import httpx
import uvicorn

from cortex_memory.client.api import Api
from cortex_memory.daemon.app import create_app, open_services
from cortex_memory.home.settings import Settings
from tests.embedders import FakeEmbedder
from tests.servers import CACHE, fetch_value, wait_until

TOKEN = "token-for-tests"


@contextlib.contextmanager
def database(admin_dsn):
    """The DSN of a new, empty database."""
    name = f"cortex_test_{uuid.uuid4().hex[:12]}"
    fetch_value(admin_dsn, f"CREATE DATABASE {name}")
    parts = urlsplit(admin_dsn)
    try:
        yield f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}"
    finally:
        fetch_value(admin_dsn, f"DROP DATABASE {name} WITH (FORCE)")


class Daemon:
    """`with Daemon(dsn, home, redis=...) as daemon`. Further arguments are settings."""

    def __init__(self, dsn, home, embedder=None, **settings):
        self.embedder = embedder or (None if {"embed_model", "ollama"} & set(settings) else FakeEmbedder())
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        defaults = {"cache": CACHE, "server": self.url, "token": TOKEN}
        self.settings = Settings(dsn=dsn, home=home, **defaults | settings)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=120)
        self._ended = Future()
        self._server = None

    def __enter__(self):
        threading.Thread(target=self._main, daemon=True).start()
        wait_until(lambda: self._ended.done() or (self._server and self._server.started))
        if self._ended.done():
            self.__exit__()
        return self

    def __exit__(self, *_):
        self.http.close()
        if self._server:
            self._server.should_exit = True
        with self._listener:
            self._ended.result(timeout=60)

    def _main(self):
        try:
            self._ended.set_result(asyncio.run(self._serve()))
        except BaseException as error:
            self._ended.set_exception(error)

    async def _serve(self):
        self._loop = asyncio.get_running_loop()
        async with open_services(self.settings, self.embedder) as self.services:
            config = uvicorn.Config(
                create_app(self.services), log_config=None, ws="none", timeout_graceful_shutdown=1
            )
            self._server = uvicorn.Server(config)
            await self._server.serve([self._listener])

    def run(self, coroutine):
        """Await something on the daemon's loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def sql(self, query, *values):
        return self.run(self.services.pool.fetch(query, *values))

    def client(self, project=None, **settings):
        """A client on `project`, or on a new one."""
        project = project or f"test-{uuid.uuid4().hex[:12]}"
        return Api(project, settings=self.settings.model_copy(update=settings))


def settle(cortex):
    """Wait for the project's indexing jobs."""
    wait_until(lambda: not cortex.status().pending)
