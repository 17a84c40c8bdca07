"""How HEAD got to where it is."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from cortex_memory.client.git.checkout import git_path
from cortex_memory.client.git.head import REPORTED
from cortex_memory.client.git.runner import ask


@dataclass(frozen=True)
class Step:
    sha: str
    fresh: bool = False  # written by a plain `git commit`, so not a copy of another
    replaces: str | None = None  # the commit that it was amended from or folded into
    left_behind: str | None = None  # HEAD before the reset or rebase that this step follows
    leaves: str | None = None  # the old tip, if this step is itself a reset or the start of a rebase


@dataclass(frozen=True)
class Report:
    """What the post-rewrite hook was told."""

    command: str
    old: str
    new: str


@contextmanager
def reports(root: Path) -> Iterator[list[Report]]:
    """The hook's notes. They are kept until a block has dealt with them all."""
    file = git_path(root, REPORTED)
    noted = file.read_text(errors="replace") if file.exists() else None
    yield [Report(*row) for row in re.findall(r"(?m)^(\w+) (\w{40,64}) (\w{40,64})", noted or "")]
    if noted is not None and file.exists() and file.read_text(errors="replace") == noted:
        file.unlink(missing_ok=True)


def reflog_length(root: Path) -> int:
    return int(ask(root, "rev-list", "--walk-reflogs", "--count", "HEAD", "--") or 0)


def read_reflog(root: Path, count: int) -> tuple[list[str], list[Step]]:
    """Where HEAD was earlier, and its last `count` moves with the one before them, oldest first.

    A rebase that ends among those is given from its start.
    """
    log = ask(root, "log", "--walk-reflogs", "--format=%H%x00%P%x00%gs", "HEAD", "--") or ""
    entries = [line.split("\0") for line in reversed(log.split("\n")) if line]
    first_new = max(0, len(entries) - count)
    first = max(0, first_new - 1)
    steps: list[Step] = []
    previous = previous_parents = left_behind = None
    rebase_start = len(entries)
    for number, (sha, parents, message) in enumerate(entries):
        action = message.partition(":")[0]
        if action.endswith("(start)"):
            rebase_start = number
        if action.endswith("(finish)") and number >= first_new and rebase_start < number:
            first = min(first, rebase_start)
            # `git rebase main topic` may start from anywhere, so only that branch knows what it left.
            if old_tip := _before(root, message.rpartition(" ")[2], sha):
                steps[rebase_start] = replace(steps[rebase_start], leaves=old_tip)
        if action.startswith("checkout") or action.endswith(("(finish)", "(abort)")):
            left_behind = None

        folds = re.search(r"\((amend|fixup|squash|reword|edit|continue)\)", action)
        in_place = folds and parents == previous_parents and sha != previous
        authored = action.startswith("commit") or re.search(r"\((?!start|reset)\w+\)", action)
        leaves = action.endswith("(start)") or (action == "reset" and sha != previous)
        steps.append(
            Step(
                sha,
                fresh=action == "commit",
                replaces=previous if in_place else None,
                left_behind=left_behind if authored else None,
                leaves=previous if leaves else None,
            )
        )
        if leaves:
            left_behind = previous
        previous, previous_parents = sha, parents
    return [step.sha for step in steps[:first]], steps[first:]


def _before(root: Path, branch: str, sha: str) -> str | None:
    """Where a branch was before it moved to `sha`."""
    if not branch.startswith("refs/heads/"):
        return None
    tips = (ask(root, "rev-list", "--walk-reflogs", branch, "--") or "").split()
    return next((old for new, old in pairwise(tips) if new == sha), None)
