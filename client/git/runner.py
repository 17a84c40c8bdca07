"""The one place that starts git: it never prompts, pages, locks, hangs or floods."""

import atexit
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from cortex_memory.protocol.errors import CortexError

TIMEOUT = 10.0  # seconds that git may stay silent
OUTPUT_LIMIT = 32 << 20

# The user's configuration is still read, for `safe.directory`. These override what would alter the output.
_CONFIG = (
    "color.ui=false",
    "core.bigFileThreshold=2m",
    "core.fsmonitor=false",
    "core.quotePath=false",
    f"diff.orderFile={os.devnull}",
    "diff.relative=false",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
_ENVIRONMENT = {
    "GIT_FLUSH": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_INHERITED = re.compile(r"(?!GIT_)|GIT_(?:CONFIG_(?!PARAMETERS)|EXEC_PATH|CEILING_DIRECTORIES)")
_index: ContextVar[str | None] = ContextVar("index", default=None)
_running: set[subprocess.Popen[bytes]] = set()


class GitError(CortexError):
    """Git is missing, failed or did not answer in time."""

    code = "git"


class GitRefused(GitError):
    """Git ran, and ended with an error."""


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        elif process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)


@atexit.register
def stop_running() -> None:
    """End every git that this process started. Call it before leaving by `os._exit`."""
    for process in list(_running):
        _kill(process)


@contextmanager
def index_being_committed() -> Iterator[None]:
    """Under `git commit -a` or with paths, a pre-commit hook is given an index that is not the usual one."""
    given = os.environ.get("GIT_INDEX_FILE")
    earlier = _index.set(given and str(Path(given).absolute()))
    try:
        yield
    finally:
        _index.reset(earlier)


@contextmanager
def _started(
    cwd: Path,
    args: Iterable[str],
    stdin: IO[bytes] | int,
    stderr: IO[bytes] | int,
    more: Mapping[str, str] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    command = ["git", "--no-pager", *(word for setting in _CONFIG for word in ("-c", setting)), *args]
    env = {name: value for name, value in os.environ.items() if _INHERITED.match(name)} | _ENVIRONMENT
    env.update(more or {})
    if index := _index.get():
        env["GIT_INDEX_FILE"] = index
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise GitError(
            f"Cannot run git in {cwd}: {error}. Check the folder, and that git is on PATH."
        ) from None
    _running.add(process)
    with suppress(BrokenPipeError), process:
        try:
            yield process
        finally:
            _kill(process)
            _running.discard(process)


@contextmanager
def _deadline(process: subprocess.Popen[bytes], name: str, timeout: float | None) -> Iterator[None]:
    seconds, expired = timeout or TIMEOUT, threading.Event()

    def expire() -> None:
        expired.set()
        _kill(process)

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
    if expired.is_set():
        raise GitError(f"git {name} did not answer within {seconds:g} s. Try it by hand to see why.")


def stream(
    cwd: Path,
    *args: str,
    lines: Iterable[str] | None = None,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> Generator[bytes, None, None]:
    """Git's output, piece by piece. `lines` are its input. Closing the generator ends git."""
    import tempfile  # slow to load, and the hook after an edit does without

    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
        given.writelines(os.fsencode(line) + b"\n" for line in lines or ())
        given.seek(0)
        with _started(cwd, args, subprocess.DEVNULL if lines is None else given, errors, env) as process:
            assert process.stdout
            while True:
                with _deadline(process, args[0], timeout):
                    if not (piece := process.stdout.read(1 << 18)):
                        process.wait()
                if not piece:
                    break
                yield piece
        if process.returncode:
            errors.seek(0)
            raise GitRefused(f"git {args[0]} failed: {errors.read(500).decode(errors='replace').strip()}")


def run(
    cwd: Path,
    *args: str,
    lines: Iterable[str] | None = None,
    limit: int = OUTPUT_LIMIT,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """The first `limit` bytes of git's output, as text, without the last line break."""
    output = bytearray()
    with closing(stream(cwd, *args, lines=lines, timeout=timeout, env=env)) as pieces:
        for piece in pieces:
            output += piece
            if len(output) >= limit:
                break
    return output[:limit].decode(errors="replace").removesuffix("\n")


def ask(cwd: Path, *args: str, timeout: float | None = None) -> str | None:
    """As `run`, for a question to which git says no by failing."""
    try:
        return run(cwd, *args, timeout=timeout)
    except GitRefused as error:
        if "dubious ownership" in str(error):
            raise
        return None


def records(pieces: Iterable[bytes], separator: bytes) -> Iterator[str]:
    return (record.decode(errors="replace") for record in raw_records(pieces, separator))


def raw_records(pieces: Iterable[bytes], separator: bytes, limit: int = 4 << 20) -> Iterator[bytes]:
    """Split a stream at `separator`. Of a record longer than `limit` bytes, the middle is dropped."""
    rest = b""
    for piece in pieces:
        *whole, rest = (rest + piece).split(separator)
        yield from whole
        if len(rest) > limit + len(separator):
            rest = rest[:limit] + rest[-len(separator) :]
    if rest:
        yield rest


@contextmanager
def object_reader(cwd: Path) -> Iterator[Callable[[str], bytes | None]]:
    """A function from a name such as `HEAD:README.md` to its bytes, served by one git however often called.

    A missing object gives None. A folder, or a file of over 2 MB, gives one NUL, as if it were binary.
    """
    with _started(cwd, ("cat-file", "--batch"), subprocess.PIPE, subprocess.DEVNULL) as process:

        def read(name: str) -> bytes | None:
            assert process.stdin and process.stdout
            if "\n" in name:
                return None
            with _deadline(process, "cat-file", None), suppress(BrokenPipeError):
                process.stdin.write(os.fsencode(name) + b"\n")
                process.stdin.flush()
                if header := re.fullmatch(rb"\w+ (\w+) (\d+)\n", process.stdout.readline()):
                    size, data = int(header[2]), b""
                    for start in range(0, size + 1, 2 << 20):
                        data = process.stdout.read(min(size + 1 - start, 2 << 20))
                    return data[:-1] if header[1] != b"tree" and size < 2 << 20 else b"\0"
            return None

        yield read
