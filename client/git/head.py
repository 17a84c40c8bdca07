"""Where HEAD is and what lies behind it, mostly without starting git. Hooks and labels ask all the time."""

import os
import re
from pathlib import Path
from zlib import crc32

# In the git directory. The post-rewrite hook appends lines to it: `amend` or `rebase`, the old sha, the new.
REPORTED = "cortex-rewrites"
_DIGITS = 12  # of each sha in the list of ancestors


class GitFiles:
    """The few files of a git directory that are read directly."""

    def __init__(self, root: Path) -> None:
        self.root, self.own = root, root / ".git"
        if self.own.is_file():  # a linked work tree, or a submodule
            self.own = root / text_of(self.own).removeprefix("gitdir: ")
        self.common = self.own / text_of(self.own / "commondir")

    def head(self) -> str | None:
        """None before the first commit."""
        pointer = text_of(self.own / "HEAD")
        if pointer.startswith("ref: "):
            ref = pointer.removeprefix("ref: ")
            pointer = text_of(self.common / ref) or self._packed(ref)
        if re.fullmatch(r"[0-9a-f]{40,64}", pointer):
            return pointer
        from cortex_memory.client.git.checkout import find_commit  # git knows other ways to keep a ref

        return find_commit(self.root)

    @property
    def branch(self) -> str | None:
        """None when HEAD is detached."""
        name = text_of(self.own / "HEAD").partition("ref: refs/heads/")[2]
        if name != ".invalid":
            return name or None
        from cortex_memory.client.git.runner import ask  # the refs are in a reftable, which only git reads

        return ask(self.root, "branch", "--show-current") or None

    def _packed(self, ref: str) -> str:
        before, found, _ = f"{text_of(self.common / 'packed-refs')}\n".partition(f" {ref}\n")
        return before.rpartition("\n")[2] if found else ""

    def stamp(self, name: str) -> str:
        """Changes whenever that file of git's does. Empty if there is none."""
        return stamp(self.own / name) or stamp(self.common / name)

    @property
    def is_shallow(self) -> bool:
        return bool(self.stamp("shallow"))

    @property
    def cut_off(self) -> set[str]:
        """The commits whose parents a shallow clone lacks."""
        return set(text_of(self.common / "shallow").split())

    def state(self) -> str:
        """Changes whenever HEAD or a main line moves, or a commit is rewritten."""
        remotes = [f"refs/remotes/{folder.name}" for folder in sorted(self.common.glob("refs/remotes/*"))]
        names = ["logs/HEAD", "refs/heads", "packed-refs", "reftable", REPORTED, *remotes]
        return " ".join([self.head() or "", *map(self.stamp, names)])

    @property
    def is_merging(self) -> bool:
        """Whether git has put other people's changes into the work tree, and waits for a commit."""
        marks = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply")
        return any((self.own / mark).exists() for mark in marks)


class Ancestors:
    """The commits behind `tip`. The list is kept in CORTEX_HOME, so a later tip costs only the difference."""

    def __init__(self, git: GitFiles, home: Path, tip: str, keep: bool = True) -> None:
        file = home / "sync" / f"{crc32(bytes(git.root)):08x}.ancestors"
        header, _, self._listed = text_of(file).partition("\n")
        known, _, depth = header.partition(" ")
        if depth != git.stamp("shallow"):  # deepened since
            known = ""
        if known != tip:
            self._listed = self._updated(git.root, known, tip)
            if keep:
                replace_file(file, f"{tip} {git.stamp('shallow')}\n{self._listed}")

    def _updated(self, root: Path, known: str, tip: str) -> str:
        from cortex_memory.client.git.runner import ask, run

        difference = ask(root, "rev-list", "--left-right", f"{known}...{tip}", "--") if known else None
        if difference is None:
            return "\n".join(
                sha[:_DIGITS] for sha in run(root, "rev-list", tip, "--", limit=1 << 28, timeout=60).split()
            )
        gained = [row[1 : _DIGITS + 1] for row in difference.split() if row[0] == ">"]
        lost = {row[1 : _DIGITS + 1] for row in difference.split() if row[0] == "<"}
        return "\n".join([*gained, *(sha for sha in self._listed.split() if sha not in lost)])

    def __contains__(self, sha: str) -> bool:
        start = sha[:_DIGITS]
        return len(start) >= 7 and (self._listed.startswith(start) or f"\n{start}" in self._listed)

    @property
    def oldest(self) -> str:
        return self._listed[-_DIGITS:]


def text_of(path: Path) -> str:
    """Empty if there is no such file."""
    return path.read_bytes().decode(errors="replace").lstrip("\ufeff").strip() if path.is_file() else ""


def stamp(path: Path | str) -> str:
    """Changes whenever the file does. Empty if there is none."""
    try:
        facts = os.lstat(path)
    except (OSError, ValueError):
        return ""
    return f"{facts.st_ino}-{facts.st_size}-{facts.st_ctime_ns}"


def replace_file(path: Path, text: str) -> None:
    """In one step, so that a reader never sees half. For what can be made again: nothing is flushed."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}")
    draft.write_bytes(text.encode())
    draft.replace(path)
