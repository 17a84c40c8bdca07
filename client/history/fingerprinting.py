"""Sending the footprints of commits. The daemon says which it lacks, so an interrupted run simply resumes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cortex_memory.client.git.checkout import is_partial
from cortex_memory.client.git.commits import list_commits
from cortex_memory.client.git.head import GitFiles
from cortex_memory.client.guard.background import start_fingerprinting
from cortex_memory.client.history import position
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Forbidden
from cortex_memory.protocol.render.text import counted

AT_ONCE = 300  # commits that a command reads before it answers. More are left to the background
_BATCH_NUMBERS = 100_000
_BATCH_COMMITS = 1000
_FILLING = "The guard is still reading history, so it may miss older fixes. `cortex sync` waits for it."
_PARTIAL = "This is a partial clone, so the guard reads no history from it. Run `cortex sync` in a full one."


def fill(workspace: Workspace, tip: str, *, wait: bool = True) -> None:
    """Fingerprint all history behind `tip`, newest first. Unless `wait`, leave it to whoever is at it."""
    if is_partial(workspace.require_root()):
        return
    try:
        with FileLock(position.beside(workspace, ".filling"), timeout=-1 if wait else 0):
            _send_all(workspace, tip, _lacking(workspace, tip))
    except Timeout:
        return


def fill_soon(workspace: Workspace, tip: str) -> str | None:
    """Fingerprint history now if little is missing, or else in the background. Gives a notice if some is."""
    root, settings = workspace.require_root(), workspace.client.settings
    try:
        with FileLock(position.beside(workspace, ".filling"), timeout=0):
            missing = _lacking(workspace, tip)
            if missing and is_partial(root):
                return _PARTIAL
            if len(missing) <= AT_ONCE:
                _send_all(workspace, tip, missing)
                return None
            send(workspace, missing[:20])  # what was committed lately, and a test of the token
    except Timeout:
        return _FILLING
    except Forbidden:
        if not missing:
            return None
        lacking = counted(len(missing), "commit")
        return f"The guard has not read {lacking} yet. Run `cortex sync` with a token that may write."
    start_fingerprinting(root, settings.home, settings.server, workspace.project, settings.token)
    return _FILLING


def keep_up(workspace: Workspace, tip: str, *, whole: bool) -> None:
    """Fingerprint the last few commits. With `whole`, also tell hooks if nothing is left to catch up with."""
    root = workspace.require_root()
    recent = list_commits(root, tip, limit=AT_ONCE)
    known = workspace.client.fingerprinted(recent)
    if tip in known.whole or is_partial(root):
        return
    send(workspace, known.missing[:50])
    if whole and len(known.missing) <= 50:
        rest = list_commits(root, tip, *(f"^{sha}" for sha in known.whole), limit=AT_ONCE + 1)
        if set(rest) <= set(recent):
            _send_all(workspace, tip, [])


def send(workspace: Workspace, shas: Sequence[str]) -> None:
    """Git reads the next batch while the daemon stores one."""
    upload: Future[None] | None = None
    with ThreadPoolExecutor(1) as pool:
        for batch in _batches(workspace.require_root(), shas):
            if upload:
                upload.result()
            upload = pool.submit(workspace.client.store_footprints, batch)
        if upload:
            upload.result()


def _lacking(workspace: Workspace, tip: str) -> list[str]:
    root = workspace.require_root()
    whole = workspace.client.fingerprinted(list_commits(root, tip, limit=AT_ONCE)).whole
    missing = workspace.client.fingerprinted(list_commits(root, tip, *(f"^{sha}" for sha in whole))).missing
    cut_off = GitFiles(root).cut_off
    return [sha for sha in missing if sha not in cut_off]


def _send_all(workspace: Workspace, tip: str, missing: Sequence[str]) -> None:
    send(workspace, missing)
    if not GitFiles(workspace.require_root()).is_shallow:
        workspace.client.store_footprints([], whole=tip)


def _batches(root: Path, shas: Sequence[str]) -> Iterator[list[dict[str, Any]]]:
    from cortex_memory.client.guard.commits import read_footprints  # most commands have nothing to read

    batch: list[dict[str, Any]] = []
    numbers = 0
    for commit in read_footprints(root, shas):
        batch.append(commit)
        for footprint in commit["footprints"]:
            numbers += 20 + sum(
                len(footprint[part]) for part in ("added", "removed", "layout", "identifiers")
            )
        if numbers > _BATCH_NUMBERS or len(batch) == _BATCH_COMMITS:
            yield batch
            batch, numbers = [], 0
    if batch:
        yield batch
