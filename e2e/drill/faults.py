"""Two daemons on one Postgres and Redis, and the ways to break them."""

import contextlib
import http.server
import json
import os
import subprocess
import threading
import time

import psutil

from cortex_memory.client import launcher
from cortex_memory.daemon.postgres import cluster
from tests.embedders import FakeEmbedder
from tests.processes import Home
from tests.servers import CACHE, redis_server, wait_until

DISK_FULL_SECONDS = 4


class Embedder(http.server.ThreadingHTTPServer):
    """Answers as Ollama does, while `flowing` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Embed)
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.flowing.set()
        self.shutdown()
        self.server_close()


class _Embed(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with contextlib.suppress(OSError, ValueError):  # the daemon was killed meanwhile
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            self.server.flowing.wait()
            vectors = list(map(FakeEmbedder(dimensions=64).vector, texts))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({"embeddings": vectors}).encode())

    def log_message(self, *_):
        pass


class Site(contextlib.ExitStack):
    """The first daemon keeps the embedded store. Each fault is a context, and ends when that does."""

    def open(self, folder, megabytes):
        self.disk = folder / "disk"
        self.disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "drill", self.disk]
        self.own_disk = os.geteuid() == 0 and subprocess.run(mount, capture_output=True).returncode == 0
        if self.own_disk:
            self.callback(subprocess.run, ["umount", "--lazy", self.disk], check=True)
        self.redis, self.embedder = self.enter_context(redis_server()), self.enter_context(Embedder())
        ollama = f"http://127.0.0.1:{self.embedder.server_port}"
        shared = {"token": "drill", "redis": self.redis.url, "ollama": ollama, "embed_model": "mock"}
        first = self.enter_context(Home(self.disk / "first", **shared))
        self.dsn = cluster.start(first.path, CACHE)
        self.homes = first, self.enter_context(Home(folder / "second", dsn=self.dsn, **shared))
        for home in self.homes:
            launcher.start_daemon(home.settings)

    def faults(self):
        return [
            self.kill_first_daemon,
            self.kill_second_daemon,
            self.kill_postmaster,
            self.kill_backend,
            self.kill_everything,
            self.stop_redis,
            self.stall_embedder,
            self.fill_disk,
        ]

    def _daemon(self, number):
        wait_until(lambda: launcher.health(self.homes[number].settings.server))
        return self.homes[number].daemon()

    def _postgres(self):
        return cluster.processes(self.homes[0].path)

    @contextlib.contextmanager
    def kill_first_daemon(self):
        yield _kill([self._daemon(0)])

    @contextlib.contextmanager
    def kill_second_daemon(self):
        yield _kill([self._daemon(1)])

    @contextlib.contextmanager
    def kill_postmaster(self):
        yield _kill([self.homes[0].postmaster()])

    @contextlib.contextmanager
    def kill_backend(self):
        yield _kill([max(self._postgres(), key=lambda process: process.pid)])

    @contextlib.contextmanager
    def kill_everything(self):
        yield _kill([self._daemon(0), self._daemon(1), *self._postgres()])

    @contextlib.contextmanager
    def stop_redis(self):
        self.redis.stop()
        yield
        self.redis.start()

    @contextlib.contextmanager
    def stall_embedder(self):
        self.embedder.flowing.clear()
        yield
        self.embedder.flowing.set()

    @contextlib.contextmanager
    def fill_disk(self):
        """Writes stop until there is room, so this fault ends by the clock. Mounting a disk takes root."""
        with self._no_room() if self.own_disk else self._no_growth():
            time.sleep(DISK_FULL_SECONDS)
        yield

    @contextlib.contextmanager
    def _no_room(self):
        with (self.disk / "ballast").open("wb", buffering=0) as ballast, contextlib.suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))
        yield
        (self.disk / "ballast").unlink()

    @contextlib.contextmanager
    def _no_growth(self):
        def limit(size):
            for process in self._postgres():
                command = ["prlimit", f"--pid={process.pid}", f"--fsize={size}:"]
                done = subprocess.run(command, user=owner.st_uid, group=owner.st_gid, capture_output=True)
                assert done.returncode == 0 or not process.is_running(), done.stderr

        owner = (self.homes[0].path / "postgres").stat()  # a process's limits are its own account's to set
        limit(8192)
        yield
        limit("unlimited")


def _kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
