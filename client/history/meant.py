"""Which commit an agent means when it names none.

Its MCP server stays where it was launched, while the agent may go on to commit in any worktree. Reasons under
the wrong commit mislead every later reader, so where the evidence leaves a doubt, the agent is asked.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from cortex_memory.client.git import checkout
from cortex_memory.client.git.head import GitFiles
from cortex_memory.client.git.runner import GitError, ask
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.whereabouts import Note, Whereabouts
from cortex_memory.protocol.errors import CortexError, Invalid
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render.text import one_line

_RECENT_SECONDS = 3600
_STARTED = time.time()


@dataclass(frozen=True)
class Caller:
    agent: str | None = None
    session: str | None = None
    subagent: str | None = None
    cwd: str | None = None  # if a hook announced the call. Only then are session and subagent certain


@dataclass
class _Head:
    root: Path
    sha: str
    subject: str
    moved: float  # when the work tree came to this commit
    maker: Note | None  # the conversation whose hooks saw it made
    reasons: Memory | None = None

    def is_by(self, caller: Caller) -> bool:
        maker = self.maker or {}
        return bool(maker) and (maker["session"], maker["subagent"]) == (caller.session, caller.subagent)

    def is_called(self, what: str) -> bool:
        titles = [self.subject, self.reasons.title if self.reasons else ""]
        return what.strip().casefold() in [title.strip().casefold() for title in titles if title]

    def __str__(self) -> str:
        return f'{self.sha[:10]} "{one_line(self.subject, 80)}" in {self.root}'


def tree_meant(workspace: Workspace, caller: Caller, what: str) -> Path:
    """The work tree whose HEAD the reasons are for."""
    try:
        here = _head(workspace, workspace.root) if workspace.root else None
        rivals = _rivals(workspace, here, caller) if here else []
    except GitError:  # the write itself says what git could not tell
        here = None
    if not here:
        return workspace.cwd
    if workspace.client.answers():
        for head in (here, *rivals):
            head.reasons = _reasons(workspace, head.sha)
    rivals = [rival for rival in rivals if rival.is_called(what) or not _is_settled(rival, here, caller)]
    meant = _chosen([here, *rivals], caller, what)
    if not meant:
        listed = "".join(f"\n- {head}" for head in sorted([here, *rivals], key=lambda head: -head.moved)[:8])
        raise Invalid(
            "Nothing was recorded: several work trees have new commits, and it is not clear which is yours. "
            f"Call again with your commit as sha, or the folder that you committed in as cwd.{listed}"
        )
    if _has_others_reasons(meant, caller) and not meant.is_by(caller) and not meant.is_called(what):
        raise Invalid(
            f"Nothing was recorded: HEAD is {meant}, which has reasons from another conversation. Commit "
            "first, or give the folder that you committed in as cwd. To replace those reasons, give its sha."
        )
    return meant.root


def _chosen(heads: list[_Head], caller: Caller, what: str) -> _Head | None:
    if len(heads) == 1:
        return heads[0]
    named = [head for head in heads if head.is_called(what)]
    if len(named) == 1 and not named[0].reasons:
        return named[0]
    mine = max((head for head in heads if head.is_by(caller)), key=lambda head: head.moved, default=None)
    if not mine:
        return named[0] if len(named) == 1 and named[0].moved == max(head.moved for head in heads) else None
    for head in heads:
        if head.is_by(caller):
            continue
        if head.maker and not caller.cwd:  # it may be the caller, as a subagent or after /clear
            return None
        if not head.maker and head.moved > mine.moved and mine.reasons:  # it may be one that no hook saw made
            return None
    return mine


def _rivals(workspace: Workspace, here: _Head, caller: Caller) -> list[_Head]:
    """The other work trees in which the caller may have made a commit."""
    since = min(here.moved, max(_STARTED, time.time() - _RECENT_SECONDS))
    rivals = {}
    for root in [*checkout.work_trees(here.root), *_submodules(here.root)]:
        if root == here.root or not (root / ".git").exists() or _moved(root) < since:
            continue
        head = _head(workspace, root)
        if not head or head.sha == here.sha or not _was_made_there(head):
            continue
        if not (caller.cwd and head.maker and not head.is_by(caller)):
            rivals[head.sha] = head
    return list(rivals.values())


def _is_settled(rival: _Head, here: _Head, caller: Caller) -> bool:
    """Whether a rival can be taken for someone else's commit, or for one that the caller is done with."""
    if rival.is_by(caller):
        return bool(rival.reasons) and not here.reasons and here.moved > rival.moved and here.is_by(caller)
    if _has_others_reasons(rival, caller):
        return True
    if rival.reasons and not here.reasons and here.moved > rival.moved:
        return True
    return here.moved > _STARTED and _has_an_agent(rival.root)


def _has_others_reasons(head: _Head, caller: Caller) -> bool:
    if not head.reasons:
        return False
    if (head.reasons.agent, head.reasons.session) != (caller.agent, caller.session):
        return True
    # For a client that names no conversation, only time tells one from the next.
    return not caller.session and head.reasons.updated_at.timestamp() < _STARTED - 600


def _head(workspace: Workspace, root: Path) -> _Head | None:
    sha, _, subject = (ask(root, "log", "-1", "--format=%H %s", "HEAD", "--") or "").partition(" ")
    if not sha:
        return None
    return _Head(root, sha, subject, _moved(root), Whereabouts(workspace.client.settings.home).maker(sha))


def _moved(root: Path) -> float:
    """A commit's own date counts whole seconds, and may be set to anything."""
    own = GitFiles(root).own
    files = [own / name for name in ("logs/HEAD", "reftable/tables.list", "COMMIT_EDITMSG", "HEAD")]
    return max((file.stat().st_mtime for file in files if file.exists()), default=0)


def _was_made_there(head: _Head) -> bool:
    """As against only checked out. With no reflog, it may have been."""
    steps = ask(head.root, "log", "--walk-reflogs", "-50", "--format=%H %gs", "HEAD", "--")
    return not steps or bool(re.search(rf"(?m)^{head.sha} (?!checkout|reset|clone|Branch|$)", steps))


def _submodules(root: Path) -> list[Path]:
    if not (root / ".gitmodules").exists():
        return []
    listed = ask(root, "config", "--file", ".gitmodules", "--get-regexp", r"\.path$") or ""
    return [root / line.partition(".path ")[2] for line in listed.splitlines()]


def _reasons(workspace: Workspace, sha: str) -> Memory | None:
    try:
        memory = workspace.client.memory(sha)
    except CortexError:
        return None
    return memory if memory.origin != "import" else None


def _has_an_agent(root: Path) -> bool:
    """Whether an MCP server of Cortex's was launched in that work tree."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            words = process.cmdline()
            is_server = "mcp" in words and any("cortex" in word for word in words)
            if is_server and checkout.find_root(Path(process.cwd())) == root:
                return True
    return False
