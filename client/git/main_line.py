"""The branch that everyone's work ends up on, as far as this clone knows it."""

from dataclasses import dataclass
from pathlib import Path

from cortex_memory.client.git.runner import ask, run
from cortex_memory.protocol.memories import MAIN_BRANCHES


@dataclass(frozen=True)
class MainLine:
    name: str  # such as origin/main
    branch: str  # such as main
    tip: str


def find_main_line(root: Path) -> MainLine | None:
    """A remote's default branch, since what is not pushed is one clone's own. With none, a local branch."""
    listed = run(
        root, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes"
    )
    tips, defaults = {}, {}
    for line in filter(None, listed.split("\n")):
        ref, tip, points_to = line.split(" ")
        tips[ref] = tip
        if points_to:
            defaults[ref] = points_to
    remotes = {ref.split("/")[2] for ref in tips if ref.startswith("refs/remotes/")}
    for remote in sorted(remotes, key=lambda name: (name != "origin", name != "upstream", name)):
        prefix = f"refs/remotes/{remote}/"
        usual = [prefix + name for name in MAIN_BRANCHES if prefix + name in tips]
        default = defaults.get(f"{prefix}HEAD")
        if default and default not in usual and usual and _is_work_tree(root, remote):
            default = None  # its HEAD is whatever was checked out there at the time of the clone
        if found := default or next(iter(usual), None):
            return MainLine(found.removeprefix("refs/remotes/"), found.removeprefix(prefix), tips[found])
    names = [name for name in MAIN_BRANCHES if f"refs/heads/{name}" in tips]
    name = next(iter(names), None) or _first_branch(root)
    if name and f"refs/heads/{name}" in tips:
        return MainLine(name, name, tips[f"refs/heads/{name}"])
    return None


def _is_work_tree(root: Path, remote: str) -> bool:
    url = ask(root, "config", f"remote.{remote}.url") or ""
    return (root / url.removeprefix("file://") / ".git").exists()


def _first_branch(root: Path) -> str | None:
    """The branch on which the repository was begun."""
    entries = ask(root, "log", "-g", "--branches", "--grep-reflog=^commit (initial)", "--format=%gD", "--")
    return entries.split("\n")[-1].rpartition("@{")[0].removeprefix("refs/heads/") if entries else None
