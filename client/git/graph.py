"""HEAD's history held in memory, to answer many questions about it from one git call."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from cortex_memory.client.git.commits import REVERTS
from cortex_memory.client.git.runner import records, stream

_CLOCK_SLACK = 30 * 86400  # a commit may be dated before its parent


class Graph:
    def __init__(self, root: Path, since: float) -> None:
        """The commits behind HEAD, back to the Unix time `since`."""
        self.parents: dict[str, list[str]] = {}
        self.times: dict[str, int] = {}
        self._reverts: dict[str, list[str]] = defaultdict(list)
        oldest = max(int(since) - _CLOCK_SLACK, 0)
        output = stream(
            root, "log", "-z", "--date-order", "--format=%ct %H %P%n%b", f"--max-age={oldest}", "HEAD", "--"
        )
        for record in records(output, b"\0"):
            header, _, body = record.partition("\n")
            time, sha, *parents = header.split()
            self.times[sha], self.parents[sha] = int(time), parents
            for target in REVERTS.findall(body) if "This reverts" in body else ():
                self._reverts[target[:7]].append(sha)

    def find(self, sha: str) -> str | None:
        """The whole name of a commit in this history, given all or the start of it."""
        if sha in self.times or len(sha) >= 40:
            return sha if sha in self.times else None
        return next((whole for whole in self.times if whole.startswith(sha)), None)

    def around(self, time: float) -> list[str]:
        """The newest commit that existed at `time`, a few before it, and those that came next."""
        shas = list(self.times)
        index = next((index for index, sha in enumerate(shas) if self.times[sha] <= time), len(shas))
        return shas[index : index + 5] + shas[:index][::-1][:20]

    def revert_of(self, sha: str) -> str | None:
        """The commit that says that it reverts `sha`, unless it was reverted in turn."""
        return next((revert for revert in self._reverts.get(sha[:7], ()) if not self.revert_of(revert)), None)

    def first_failing(self, start: str, holds: Callable[[str], bool]) -> str:
        """The commit at which `holds`, true at `start` and false at HEAD, turns false. Found by bisection."""
        toward = self._paths_to(start)
        tip = next(iter(self.parents))
        while True:
            line = [tip]
            while line[-1] != start:
                line.append(toward[line[-1]])
            tip = line[bisect_left(line, True, 1, max(len(line) - 1, 1), key=holds) - 1]
            merged = (parent for parent in self.parents[tip] if parent in toward and parent != start)
            if not (side := next((parent for parent in merged if not holds(parent)), None)):
                return tip
            tip = side

    def _paths_to(self, start: str) -> dict[str, str]:
        """For the descendants of `start`, the parent that leads there. The log has children first."""
        toward, shas = {start: start}, list(self.parents)
        for sha in reversed(shas[: shas.index(start)]):
            for parent in self.parents[sha]:
                if parent in toward:
                    toward[sha] = parent
                    break
        return toward
