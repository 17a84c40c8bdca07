"""Work that has not reached the main line yet, and how commits are related."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cortex_memory.client.git.runner import ask, records, run, stream

_TRUNKS = ("main", "master", "develop", "trunk")
# Each commit of a branch is marked with every diff that the branch has had, which only short ones can afford.
_MAX_BRANCH = 100
_CLOCK_ERROR = 30 * 24 * 60 * 60  # by which a commit may seem older than its parent


@dataclass(frozen=True)
class Branch:
    """The commits that a squash merge of `tip` would turn into one."""

    tip: str
    base: str
    commits: frozenset[str]


def recent_tips(root: Path, count: int = 30) -> list[str]:
    options = ["--sort=-committerdate", f"--count={count}", "--format=%(objectname)"]
    return run(root, "for-each-ref", *options, "refs/heads", "refs/remotes").split()


def unmerged(root: Path, tips: Collection[str]) -> tuple[list[str], list[Branch]]:
    """The recent commits behind `tips` that HEAD or a main line lacks, and the branches that they form."""
    refs = [f"refs/{place}/{name}" for place in ("heads", "remotes/origin") for name in (*_TRUNKS, "HEAD")]
    trunks = run(root, "rev-list", "--ignore-missing", "--no-walk", "HEAD", *refs, "--").split()
    commits: dict[str, None] = {}
    branches: dict[Branch, None] = {}
    for trunk in trunks:
        options = ["--parents", "--ignore-missing", "--max-count=500", "--stdin"]
        rows = map(str.split, run(root, "rev-list", *options, lines=[*tips, f"^{trunk}"]).splitlines())
        graph = {sha: parents for sha, *parents in rows}
        commits |= dict.fromkeys(graph)
        branches |= {branch: None for tip in tips if (branch := _branch(root, graph, tip, trunk))}
    return list(commits), list(branches)


def _branch(root: Path, graph: dict[str, list[str]], tip: str, trunk: str) -> Branch | None:
    members, bases, waiting = set[str](), set[str](), [tip]
    while waiting and len(members) <= _MAX_BRANCH:
        sha = waiting.pop()
        if sha not in graph:
            bases.add(sha)
        elif sha not in members:
            members.add(sha)
            waiting += graph[sha]
    if not 1 < len(members) <= _MAX_BRANCH or not bases:
        return None
    base = bases.pop() if len(bases) == 1 else ask(root, "merge-base", tip, trunk)
    return Branch(tip, base, frozenset(members)) if base else None


def existing(root: Path, shas: Collection[str]) -> set[str]:
    return set(run(root, "rev-list", "--ignore-missing", "--no-walk", "--stdin", lines=shas).split())


class Ancestry:
    """Which of some commits descend from which. Git is asked once, and only if there is a question."""

    def __init__(self, root: Path, shas: Collection[str]) -> None:
        self._root = root
        self._bits = {sha: number for number, sha in enumerate(shas)}

    def in_line_with(self, sha: str, others: Collection[str]) -> bool:
        """Whether one of `others` is an ancestor or a descendant of `sha`."""
        return any(self._leads_to(sha, other) or self._leads_to(other, sha) for other in others)

    def _leads_to(self, sha: str, ancestor: str) -> bool:
        return bool(self._behind.get(sha, 0) >> self._bits[ancestor] & 1)

    @cached_property
    def _behind(self) -> dict[str, int]:
        """For each commit, a bit for each of ours that it leads to."""
        shas = [sha for sha in self._bits if re.fullmatch("[0-9a-f]{40,64}", sha)]
        options = ["--ignore-missing", "--timestamp", "--no-walk", "--stdin"]
        times = [int(time) for time in run(self._root, "rev-list", *options, lines=shas).split()[::2]]
        # No path between two of them is much older than both, so the rest of history is not walked.
        since = max(0, min(times, default=0) - _CLOCK_ERROR)
        options = [
            "--ignore-missing",
            "--parents",
            "--topo-order",
            "--reverse",
            f"--max-age={since}",
            "--stdin",
        ]
        behind: dict[str, int] = {}
        for line in records(stream(self._root, "rev-list", *options, lines=shas, timeout=60), b"\n"):
            sha, *parents = line.split()
            behind[sha] = 1 << self._bits[sha] if sha in self._bits else 0
            for parent in parents:
                behind[sha] |= behind.get(parent, 0)
        return behind


def on_local_branches(root: Path, shas: Collection[str]) -> set[str]:
    """Those of `shas` that HEAD or a local branch leads to."""
    if not shas:
        return set()
    aside = run(
        root, "rev-list", "--ignore-missing", "--stdin", "--not", "--branches", "HEAD", "--", lines=shas
    )
    return existing(root, shas) - set(aside.split())


def branches_holding(root: Path, shas: Collection[str]) -> dict[str, str]:
    """For each of the commits that is on a branch, local or remote, the name of the nearest one."""
    if not shas:
        return {}
    refs = ["--refs=refs/heads/*", "--refs=refs/remotes/*", "--exclude=*/HEAD"]
    names = zip(shas, run(root, "name-rev", "--name-only", *refs, *shas).split("\n"), strict=True)
    return {
        sha: re.split("[~^]", name)[0].removeprefix("remotes/") for sha, name in names if name != "undefined"
    }
