"""The embedded Postgres: a cluster in `home/postgres`, reached by a socket inside that private folder."""

import contextlib
import os
import pwd
import re
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from cortex_memory.daemon.postgres import programs
from cortex_memory.home.folders import default_cache
from cortex_memory.protocol.errors import Unavailable

MAJOR = "18"
PATIENCE = 300  # seconds; replaying the log after a crash can be slow

# Postgres starts inside its data folder. Naming that folder through /proc needs no right to its parents,
# so root's unprivileged Postgres can keep its data in a home that only root may enter.
HERE = "/proc/self/cwd" if sys.platform == "linux" else "."

SETTINGS = {
    "listen_addresses": "",
    "unix_socket_directories": ".",
    "timezone": "UTC",
    "statement_timeout": "10min",
    "log_checkpoints": "off",
    # Few idle processes.
    "io_method": "sync",
    "max_logical_replication_workers": "0",
    "max_wal_senders": "0",
    # Bulk imports.
    "wal_level": "minimal",
    "wal_buffers": "16MB",
    "max_wal_size": "1GB",
    "min_wal_size": "32MB",
    "work_mem": "16MB",
    # Short queries over cached data, which compiling or starting workers would only delay.
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "random_page_cost": "1.1",
}


def start(home: Path, cache: Path) -> str:
    """Create, start, recover or reattach to the cluster, as it needs. Returns a superuser's DSN."""
    data = home.absolute() / "postgres"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(home / "postgres.lock"):
        tools = binaries(home, cache)
        if not data.exists():
            _create(data, tools)
        host = _socket_folder(data)
        if not _accepts(host, tools):
            _revive(data, host, tools)
    return f"postgresql://cortex@/postgres?host={host}&port=5432"


def stop(home: Path) -> None:
    """Shut the cluster down, if it runs, and wait until it is gone."""
    data = home / "postgres"
    if data.exists():
        with FileLock(home / "postgres.lock"):
            _end([p for p in processes(home) if _is_postmaster(p)], signal.SIGINT)
            _end(processes(home), signal.SIGQUIT)
            if (link := _link_to(data)).is_symlink():
                link.unlink()


def binaries(home: Path, cache: Path) -> Path:
    """The folder of Postgres programs whose major version matches the data."""
    version = home / "postgres" / "PG_VERSION"
    major = version.read_text().strip() if version.exists() else MAJOR
    if os.geteuid() == 0 and not _is_public(cache):
        cache = default_cache()  # programs, unlike data, are found by their full path
    return programs.install(cache, [f"postgresql={major}", "pgvector>=0.8"]) / "bin"


def processes(home: Path) -> list[psutil.Process]:
    """The cluster's live processes, known by the name in their titles: a pid file may name a stranger."""
    data = home / "postgres"
    named, owner = re.compile(rf"\b{_name(data)}\b"), data.stat().st_uid
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            if (
                process.name() == "postgres"
                and process.uids().real == owner
                and named.search(_title(process))
            ):
                found.append(process)
    return found


def _name(data: Path) -> str:
    folder = data.stat()
    return f"cortex-{folder.st_dev}-{folder.st_ino}"


def _title(process: psutil.Process) -> str:
    """Empty once the process has ended, even while it is a zombie."""
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def _is_postmaster(process: psutil.Process) -> bool:
    return "--cluster_name=" in _title(process)


def _is_public(folder: Path) -> bool:
    folder = folder.resolve()
    return all(p.stat().st_mode & stat.S_IXOTH for p in (folder, *folder.parents) if p.exists())


def _as_owner(data: Path) -> dict[str, Any]:
    """Arguments that run a child in `data`, with a clean environment, and never as root."""
    arguments: dict[str, Any] = {"cwd": data, "env": {"LC_ALL": "C"}, "stdin": subprocess.DEVNULL}
    if os.geteuid() == 0:
        if data.stat().st_uid == 0:  # new, or copied here by root
            nobody = pwd.getpwnam("nobody")
            for path in (*data.rglob("*"), data):
                os.lchown(path, nobody.pw_uid, nobody.pw_gid)
        arguments |= {"user": data.stat().st_uid, "group": data.stat().st_gid, "extra_groups": []}
    return arguments


def _create(data: Path, tools: Path) -> None:
    draft = data.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    ctype = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
    options = ["--username=cortex", "--auth=trust", "--encoding=UTF8", "--locale=C", f"--lc-ctype={ctype}"]
    initdb = subprocess.run([tools / "initdb", "-D", HERE, *options], capture_output=True, **_as_owner(draft))
    if initdb.returncode:
        raise Unavailable(
            f"Could not create the database in {data}: {initdb.stderr.decode(errors='replace')}"
        )
    draft.rename(data)


def _link_to(data: Path) -> Path:
    return Path(f"/tmp/cortex-sockets-{os.geteuid()}", _name(data))


def _socket_folder(data: Path) -> Path:
    """`data`, or a link to it where its path is too long for a socket or would need quoting in a DSN."""
    if re.fullmatch(r"[\w/.-]{1,85}", str(data), re.ASCII):
        return data
    link = _link_to(data)
    link.parent.mkdir(mode=0o700, exist_ok=True)
    found = link.parent.lstat()
    if found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise Unavailable(f"{link.parent} is not private to you. Remove it, or choose a shorter CORTEX_HOME.")
    if link.resolve() != data.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(data)
    return link


def _accepts(host: Path, tools: Path) -> bool:
    probe = [str(tools / "pg_isready"), "-q", "-h", str(host), "-U", "cortex", "-d", "postgres"]
    return subprocess.run(probe, env={}, stdin=subprocess.DEVNULL).returncode == 0


def _revive(data: Path, host: Path, tools: Path) -> None:
    """Wait for a postmaster that is starting or stopping, and launch one when there is none."""
    log = data.parent / "logs" / "postgres.log"
    deadline = time.monotonic() + PATIENCE
    launched = None
    while not _accepts(host, tools):
        if time.monotonic() > deadline or (launched and launched.poll() is not None):
            last_words = "\n".join(log.read_text(errors="replace").splitlines()[-5:])
            raise Unavailable(f"The embedded Postgres did not start. {log} ends:\n{last_words}")
        if not launched and not any(map(_is_postmaster, processes(data.parent))):
            launched = _launch(data, tools, log)
        time.sleep(0.05)


def _launch(data: Path, tools: Path, log: Path) -> subprocess.Popen[bytes]:
    # A busy backend outlives a killed postmaster, and it or a stale lock file would block the next one.
    _end(processes(data.parent), signal.SIGQUIT)
    for stale in ("postmaster.pid", ".s.PGSQL.5432.lock"):
        (data / stale).unlink(missing_ok=True)
    log.parent.mkdir(mode=0o700, exist_ok=True)
    if log.exists():
        log.replace(log.with_suffix(".log.1"))
    options = [f"--{key}={value}" for key, value in {"cluster_name": _name(data), **SETTINGS}.items()]
    with log.open("ab") as output:
        postmaster = subprocess.Popen(
            [tools / "postgres", "-D", HERE, *options],
            stdout=output,
            stderr=output,
            start_new_session=True,
            **_as_owner(data),
        )
    threading.Thread(target=postmaster.wait, daemon=True).start()  # so that it leaves no zombie
    return postmaster


def _end(targets: list[psutil.Process], how: signal.Signals) -> None:
    """Signal and wait. What still runs after a minute is killed, which Postgres recovers from."""
    for sent in (how, signal.SIGKILL):
        for process in filter(_title, targets):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(sent)
        deadline = time.monotonic() + 60
        while any(map(_title, targets)) and time.monotonic() < deadline:
            time.sleep(0.02)
