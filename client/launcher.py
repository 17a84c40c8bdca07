"""Starting and stopping the daemon of this machine."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import psutil
from filelock import FileLock

from cortex_memory.client.connection import connect
from cortex_memory.home import presence
from cortex_memory.home.presence import Presence
from cortex_memory.home.settings import Settings
from cortex_memory.home.tokens import is_loopback
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.health import Health

START_SECONDS = 600  # the first start downloads Postgres
STOP_SECONDS = 30
SERVE = (sys.executable, "-P", "-m", "cortex_memory.cli", "serve", "--quiet")


def ensure_daemon(settings: Settings) -> None:
    """Start a local daemon on nobody's say, which is safe only on the store that was opened last."""
    if not is_loopback(settings.server):
        return
    with _turn(settings.home):
        last, store = presence.last(settings.home), presence.store_name(settings.dsn)
        if (found := health(settings.server)) and not _is_replaceable(settings.home, found):
            return
        if last and last.store not in (None, store) and (found or not running(settings.home)):
            raise Unavailable(
                f"Cortex last ran on {last.store}, but the settings here name {store}, so it was not "
                "started. Run `cortex start` with the CORTEX_DSN that you mean, or save that as `dsn` in "
                f"{settings.home / 'config.toml'}."
            )
        if found:
            _end(settings.home)
        _bring_up(settings)


def start_daemon(settings: Settings) -> None:
    """Start it because the user asked. One that is older, or on another store than is named, is replaced."""
    with _turn(settings.home):
        now = running(settings.home)
        found = health(now.url if now else settings.server)
        elsewhere = now and settings.dsn and now.store != presence.store_name(settings.dsn)
        if found and (elsewhere or _is_replaceable(settings.home, found)):
            _end(settings.home)
        elif found and not now and is_loopback(settings.server) and not settings.listen:
            return  # one from another home, a container or a tunnel
        _bring_up(settings)


def stop_daemon(home: Path) -> bool:
    """Whether there was one to stop."""
    if not home.exists():
        return False
    with _turn(home):
        return _end(home)


@contextlib.contextmanager
def paused(home: Path) -> Iterator[bool]:
    """Stop the daemon, and let none start meanwhile. Yields whether one was running."""
    with _turn(home):
        was_running = _end(home)
        with presence.lock(home):
            yield was_running


def running(home: Path) -> Presence | None:
    """The daemon that holds this home. The lock says that there is one; the file only says which."""
    return presence.last(home) if presence.is_held(home) else None


def ignored_settings(settings: Settings) -> str:
    """A word on what is set here but not in the daemon, which reads its settings once. Empty if all agree."""
    wanted, daemon = presence.digests(settings), running(settings.home)
    names = [name for name in wanted if name in settings.model_fields_set]
    if daemon and daemon.settings is not None:
        names = [name for name in names if daemon.settings.get(name) != wanted[name]]
        problem = "The running daemon was started with other settings, and ignores {}"
        fix = "Run `cortex stop`, then `cortex start`."
    elif daemon:
        problem = "The running daemon is older, and may ignore {}"
        fix = "Run `cortex stop`, then `cortex start`."
    else:
        names = [name for name in names if not name.startswith("llm_")]  # the local agent reads those too
        problem = "The daemon was not started from here, so it ignores {} as set here"
        fix = "Give the daemon its settings where it runs."
    listed = ", ".join(f"CORTEX_{name.upper()}" for name in names)
    return f"{problem.format(listed)}. {fix}" if names else ""


def health(server: str) -> Health | None:
    """None unless Cortex answers there."""
    with contextlib.suppress(httpx.HTTPError, ValueError), connect(server) as http:
        found = Health.model_validate_json(http.get("/health", timeout=3).content)
        if "service" in found.model_fields_set and found.service == Health().service:
            return found
    return None


@contextlib.contextmanager
def _turn(home: Path) -> Iterator[None]:
    """Clients that start together take turns, so the first spawns the daemon and the rest find it."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "launch.lock"):
            yield
    except OSError as error:
        raise Unavailable(f"Cannot use {home}: {error}. Mend that, or set another CORTEX_HOME.") from None


def _is_replaceable(home: Path, found: Health) -> bool:
    now = running(home)
    return found.is_older and now is not None and now.instance == found.instance


def _bring_up(settings: Settings) -> None:
    """Wait for a daemon that is starting or stopping, and spawn one when there is none."""
    output = settings.home / "logs" / "start.log"
    deadline = time.monotonic() + START_SECONDS
    child = None
    while True:
        held, last = presence.is_held(settings.home), presence.last(settings.home)
        if held and last and (found := health(last.url)) and found.instance == last.instance:
            return
        if not held and not child:
            child = _spawn(settings, output)
        elif not held and child and child.poll() is not None:
            raise Unavailable(f"The daemon did not start. {_last_words(output)}")
        if time.monotonic() > deadline:
            raise Unavailable(f"The daemon does not answer. See {output.parent}, then run `cortex stop`.")
        time.sleep(0.05)


def _last_words(output: Path) -> str:
    said = output.read_text(errors="replace").strip()
    _, explained, cause = f"\n{said}".rpartition("\ncortex: ")
    return cause if explained else f"{output} ends: " + said.rpartition("\n")[2]


def _spawn(settings: Settings, output: Path) -> subprocess.Popen[bytes]:
    given = {f"CORTEX_{name.upper()}": str(value) for name, value in settings if value is not None}
    if settings.embed_model and not settings.ollama and Path(settings.embed_model).is_dir():
        given["CORTEX_EMBED_MODEL"] = str(Path(settings.embed_model).absolute())
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CORTEX_")}
    output.parent.mkdir(mode=0o700, exist_ok=True)
    with output.open("wb") as file:
        child = subprocess.Popen(
            SERVE,
            cwd=settings.home,
            env=inherited | given,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
    return child


def _end(home: Path) -> bool:
    """Ask the daemon to stop, and kill it if it will not. Whatever it acknowledged is committed."""
    if not presence.is_held(home):
        return False
    for send in (psutil.Process.terminate, psutil.Process.kill):
        deadline, sent = time.monotonic() + STOP_SECONDS, False
        while time.monotonic() < deadline:
            if not presence.is_held(home):
                return True
            if not sent and (process := _holder(home)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    send(process)
                sent = True
            time.sleep(0.05)
    raise Unavailable(f"The process that holds {presence.lock(home).lock_file} did not stop. End it by hand.")


def _holder(home: Path) -> psutil.Process | None:
    """The process on record, provided that it has the lock open: a pid may have passed to a stranger."""
    with contextlib.suppress(psutil.Error):
        if last := presence.last(home):
            process, lock = psutil.Process(last.pid), os.path.realpath(presence.lock(home).lock_file)
            if any(file.path == lock for file in process.open_files()):
                return process
    return None
