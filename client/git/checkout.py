"""Where a folder stands: its work tree, branch and HEAD."""

import re
from pathlib import Path

from cortex_memory.client.git.runner import ask, run
from cortex_memory.protocol.errors import NotFound


def find_root(cwd: Path) -> Path | None:
    """The top of the work tree that holds `cwd`. A submodule is a repository of its own."""
    folder = cwd.resolve()
    marks = ((top, top / name) for top in (folder, *folder.parents) for name in (".git", ".git/HEAD"))
    return next((top for top, mark in marks if mark.is_file()), None)


def git_path(root: Path, name: str) -> Path:
    """Where git keeps `name`, such as `hooks`, for this work tree."""
    return root / run(root, "rev-parse", "--git-path", name)


def common_dir(root: Path) -> Path:
    """The git directory that all worktrees of the repository share."""
    return (root / run(root, "rev-parse", "--git-common-dir")).resolve()


def find_commit(root: Path, revision: str = "HEAD") -> str | None:
    return ask(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def require_commit(root: Path, revision: str) -> str:
    if sha := find_commit(root, revision):
        return sha
    raise NotFound(f"No commit {revision!r} in {root}. Commit or fetch it first, or name another one.")


def current_branch(root: Path, timeout: float | None = None) -> str | None:
    """The branch that is checked out or being rebased. None when HEAD is detached."""
    ref = ask(root, "symbolic-ref", "--quiet", "HEAD", timeout=timeout) or _rebased_ref(root)
    return ref.removeprefix("refs/heads/") if ref and ref.startswith("refs/heads/") else None


def is_partial(root: Path) -> bool:
    """Whether the clone was made with `--filter`, so that reading old files would download them."""
    return bool(ask(root, "config", "--get-regexp", r"^remote\..*\.promisor$"))


def is_rebasing(root: Path) -> bool:
    return _rebased_ref(root) is not None


def _rebased_ref(root: Path) -> str | None:
    for file in Path(run(root, "rev-parse", "--absolute-git-dir")).glob("rebase-*/head-name"):
        return file.read_text(encoding="utf-8", errors="replace").strip()
    return None


def remote_name(root: Path) -> str | None:
    """`host/owner/name` of the main remote: the same for its https and ssh forms, without credentials."""
    found = ask(root, "config", "--get-regexp", r"^remote\..*\.url$") or ""
    urls = {key: url for key, _, url in (line.partition(" ") for line in found.splitlines())}
    url = urls.get("remote.origin.url") or next(iter(urls.values()), "")
    parts = re.match(
        r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/]*@)?([^/:]{2,}):(?!//))([^?#]+)", url
    )
    return f"{parts[1] or parts[2]}/{parts[3].strip('/').removesuffix('.git')}" if parts else None


def repository_label(root: Path) -> str:
    return remote_name(root) or root.name


def work_trees(root: Path) -> list[Path]:
    """Every work tree of the repository, the main one first."""
    lines = (ask(root, "worktree", "list", "--porcelain") or "").split("\n")
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def repositories_below(folder: Path) -> list[Path]:
    """The repositories directly inside `folder`: candidates to offer when it is not in one itself."""
    return sorted(entry.parent for entry in folder.glob("*/.git"))
