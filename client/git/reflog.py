"""How HEAD got to where it is."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
    yield [Report(*row) for row in re.findall(r"(?m)^(\w+) (\w{40,64}) (\w{40,64})", noted or "")[-1000:]]
    if noted is not None and file.exists() and file.read_text(errors="replace") == noted:
        file.unlink(missing_ok=True)


def reflog_length(root: Path) -> int:
    return int(ask(root, "rev-list", "--walk-reflogs", "--count", "HEAD", "--") or 0)


def read_reflog(root: Path, count: int) -> list[Step]:
    """The last `count` moves of HEAD, oldest first."""
    log = ask(root, "log", "--walk-reflogs", f"--max-count={count}", "--format=%H%x00%P%x00%gs", "HEAD", "--")
    steps: list[Step] = []
    previous = previous_parents = left_behind = None
    for sha, parents, message in (line.split("\0") for line in reversed((log or "").split("\n")) if line):
        action = message.partition(":")[0]
        if action.startswith("checkout") or action.endswith(("(finish)", "(abort)")):
            left_behind = None
        folds = re.search(r"\((amend|fixup|squash|reword|edit|continue)\)", action)
        in_place = folds and parents == previous_parents and sha != previous
        authored = action.startswith("commit") or re.search(r"\((?!start|reset)\w+\)", action)
        steps.append(
            Step(sha, action == "commit", previous if in_place else None, left_behind if authored else None)
        )
        if action.endswith("(start)") or (action == "reset" and sha != previous):
            left_behind = previous
        previous, previous_parents = sha, parents
    return steps
