"""How HEAD got to where it is."""

import re
from dataclasses import dataclass
from pathlib import Path

from cortex_memory.client.git.runner import ask

REPORTED = "cortex-rewrites"  # in the git directory: the post-rewrite hook appends `old new` lines to it


@dataclass(frozen=True)
class Step:
    sha: str
    fresh: bool = False  # written by a plain `git commit`, so not a copy of another
    replaces: str | None = None  # the commit that it was amended from or folded into
    left_behind: str | None = None  # HEAD before the reset or rebase that this step follows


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
