"""Work that has not reached the main line yet, and how commits are related."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from cortex_memory.client.git.commits import list_commits
from cortex_memory.client.git.runner import ask, run

_TRUNKS = ("main", "master", "develop", "trunk")
_MAX_BRANCH = 100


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


def in_line_with(root: Path, sha: str, others: Collection[str]) -> bool:
    """Whether one of `others` is an ancestor or a descendant of `sha`."""
    present = existing(root, others)
    if not present:
        return False
    is_ancestor = not list_commits(root, sha, *(f"^{other}" for other in present), limit=1)
    return is_ancestor or not present <= set(list_commits(root, *present, f"^{sha}"))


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
