"""The daemon as a process: its lock, its socket, its log and its ending."""

import asyncio
import json
import logging
import os
import signal
import socket
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
import uvloop
from filelock import Timeout

from cortex_memory.daemon.api.routes.health import INSTANCE
from cortex_memory.daemon.app import create_app, open_services, warm_up
from cortex_memory.daemon.postgres import cluster, keeper
from cortex_memory.home import presence
from cortex_memory.home.settings import Settings
from cortex_memory.home.tokens import DEFAULT_SERVER, is_loopback
from cortex_memory.protocol.errors import Conflict, Invalid
from cortex_memory.protocol.health import VERSION
from cortex_memory.protocol.redaction import clean

GRACE_SECONDS = 10  # for requests under way when the daemon is told to stop
log = logging.getLogger(__name__)


def serve(settings: Settings, echo: bool) -> None:
    """Run until SIGTERM or SIGINT."""
    home, (host, port) = settings.home, address(settings)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = presence.lock(home).acquire(timeout=1)  # clients take it for an instant, to see if it is free
    except Timeout:
        raise Conflict(
            f"A daemon already runs for {home}. Run `cortex stop`, or give this one another CORTEX_HOME."
        ) from None
    with held, _bind(host, port) as listener:
        configure_log(home, echo)
        before = presence.last(home)
        me = presence.Presence(
            pid=os.getpid(), instance=INSTANCE, url=_url(listener), store=before and before.store
        )
        me.settings = presence.digests(settings)
        me.save(home)
        try:
            uvloop.run(_run(settings, listener, me))
        finally:
            if not settings.dsn:
                cluster.stop(home)
        log.info("Stopped")


def address(settings: Settings) -> tuple[str, int]:
    if not settings.listen:
        server = urlsplit(settings.server if is_loopback(settings.server) else DEFAULT_SERVER)
        return server.hostname or "", server.port or 80
    text = settings.listen.strip().rpartition("://")[2]
    try:
        parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text}")
        return parts.hostname or "127.0.0.1", parts.port or urlsplit(DEFAULT_SERVER).port or 0
    except ValueError:
        raise Invalid(f"CORTEX_LISTEN is {settings.listen!r}. Give one such as 127.0.0.1:8742.") from None


def _bind(host: str, port: int) -> socket.socket:
    """Bound but not listening, so that callers are refused at once until there is something to answer."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise _cannot_listen(host, port, error) from None
    return listener


def _cannot_listen(host: str, port: int, error: OSError) -> Conflict:
    return Conflict(
        f"Cannot listen on port {port} of {host}: {error.strerror}. "
        "Stop the program that holds it, or choose another address with CORTEX_SERVER or CORTEX_LISTEN."
    )


def _url(listener: socket.socket) -> str:
    """Where this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _run(settings: Settings, listener: socket.socket, me: presence.Presence) -> None:
    if not settings.dsn:
        await keeper.back_up_before_migrating(settings)
    async with open_services(settings) as services:
        me.store = presence.store_name(settings.dsn)
        me.save(settings.home)
        config = uvicorn.Config(
            create_app(services),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,  # longer than clients and load balancers keep an idle connection
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        # Uvicorn raises a signal again once it has stopped, which by default would skip our own cleaning up.
        for ending in (signal.SIGTERM, signal.SIGINT):
            signal.signal(ending, server.handle_exit)
        await warm_up(services)
        try:
            listener.listen()
        except OSError as error:
            raise _cannot_listen(*address(settings), error) from None
        upkeep = (
            []
            if settings.dsn
            else [keeper.keep_alive(settings, services.pool), keeper.back_up_daily(settings)]
        )
        chores = [asyncio.create_task(chore) for chore in (_end_with_home(settings, server), *upkeep)]
        log.info("Cortex %s serves %s at %s", VERSION, me.store, me.url)
        await server.serve([listener])
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)


async def _end_with_home(settings: Settings, server: uvicorn.Server) -> None:
    """Once its home is removed, nothing could find this daemon to stop it."""
    while (settings.home / "daemon.json").exists():
        await asyncio.sleep(1)
    server.should_exit = True


FILE_BYTES = 5 << 20
OLD_FILES = 3


class Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return clean(super().format(record))


class Structured(Plain):
    """`extra={"fields": {...}}` adds fields to a line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name.removeprefix("cortex_memory."),
            "message": super().format(record),
        }
        return json.dumps(line | getattr(record, "fields", {}))


def configure_log(home: Path, echo: bool) -> None:
    """With `echo`, the same messages go to stderr as text."""
    (home / "logs").mkdir(mode=0o700, exist_ok=True)
    file = RotatingFileHandler(home / "logs" / "daemon.log", "a", FILE_BYTES, OLD_FILES, "utf-8")
    file.setFormatter(Structured())
    console = logging.StreamHandler()
    console.setFormatter(Plain("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[file, console] if echo else [file], force=True)
    logging.getLogger("cortex_memory").setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk loses log lines and nothing else
