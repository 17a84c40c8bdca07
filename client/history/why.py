"""Why code is as it is: blame leads to commits, and commits lead to what was recorded about them."""

import os
import re
from pathlib import Path

from cortex_memory.client.git.blame import blame
from cortex_memory.client.git.commits import Commit, read_messages
from cortex_memory.client.git.runner import GitRefused, ask
from cortex_memory.client.history.symbols import definition_rank, find_definition
from cortex_memory.client.history.sync import catch_up
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import limits, places
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.reasons import Blamed, Why
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.trails import Trail


def explain(workspace: Workspace, target: str, limit: int = 5) -> Why:
    """`target` is `FILE`, `FILE:LINE`, `FILE:FIRST-LAST`, `FILE:SYMBOL` or `SYMBOL`."""
    limits.require_within(limits.size(target), limits.NAME_BYTES, "The file or symbol", "Shorten it.")
    root, notices = workspace.require_root(), list[str]()
    path, lines = _locate(workspace, target.strip(), notices)
    catch_up(workspace)
    try:
        blamed = blame(root, path, lines)
    except GitRefused as error:
        raise NotFound(f"{path} has no history here ({error}). Commit it first.") from None
    trails = workspace.client.trails_at(blamed.lines, reasoned=True)
    reasons = {sha: _reasons(trails, sha, blamed.names) for sha in blamed.lines}
    # Commits with recorded reasons come first, then those that wrote the most.
    shas = sorted(blamed.lines, key=lambda sha: (not reasons[sha], -blamed.lines[sha]))[:limit]
    commits = [
        _blamed(commit, blamed.lines[commit.sha], reasons[commit.sha]) for commit in read_messages(root, shas)
    ]
    return Why(
        **dict(workspace.client.cautions([path])),
        path=path,
        start=lines.start + 1 if lines else None,
        end=lines.stop if lines else None,
        commits=commits,
        more_commits=len(blamed.lines) - len(commits),
        uncommitted_lines=blamed.uncommitted,
        notices=notices,
    )


def _reasons(trails: list[Trail], sha: str, names: set[str]) -> list[Item]:
    """A squash also leads to the memories of commits that never touched this file. Those are left out."""
    held = [trail.memory for trail in trails if sha in trail.commits]
    return [memory for memory in held if memory.sha == sha or not memory.paths or names & set(memory.paths)]


def _blamed(commit: Commit, lines: int, memories: list[Item]) -> Blamed:
    words = {name: clean(getattr(commit, name)) for name in ("author", "subject", "body")}
    return Blamed(sha=commit.sha, lines=lines, at=commit.when, memories=memories, **words)


def _locate(workspace: Workspace, target: str, notices: list[str]) -> tuple[str, range | None]:
    root = workspace.require_root()
    if _is_file(root, path := workspace.relative(target)):
        return path, None
    file, spot = places.split(re.sub(r"#(?=[^/]*$)", ":", target))  # FILE#SYMBOL too, as in a link
    if spot and _is_file(root, path := workspace.relative(file)):
        if not (numbers := places.line_range(spot)):
            if not (lines := _definition(root, path, spot)):
                raise NotFound(f"{path} does not define {spot}. Give its lines, as in {path}:10-20.")
            return path, lines
        (first, last), source = numbers, _source(root / path)
        if not 1 <= first <= min(last, len(source)):
            raise Invalid(f"{path} has lines 1-{len(source)}. Give a line or a rising range within them.")
        return path, range(first - 1, min(last, len(source)))
    if re.fullmatch(r"[A-Za-z_$][\w$.:]*(\(\))?", target) and (
        found := _definitions(root, target.rstrip("()"))
    ):
        if others := ", ".join(path for path, _ in found[1:6]):
            notices.append(f"Also defined in {others}. Ask for FILE:SYMBOL to choose.")
        return found[0]
    raise NotFound(
        f"{target!r} is neither a file nor a symbol here. Give FILE, FILE:LINE or SYMBOL, or search."
    )


def _definitions(root: Path, symbol: str) -> list[tuple[str, range]]:
    """The files that define a symbol, the likeliest first."""
    *outer, name = re.split(r"\.|::", symbol)
    options = [
        "-I",
        "-z",
        "-w",
        "-F",
        "--no-color",
        "--no-line-number",
        "--no-column",
        "--no-recurse-submodules",
    ]
    ranks: dict[str, int] = {}
    for row in ((name and ask(root, "grep", *options, "-e", name)) or "").split("\n"):
        path, _, line = row.partition("\0")
        if (rank := definition_rank(line, name)) is not None and not path.endswith((".md", ".rst", ".txt")):
            ranks[path] = min(rank, ranks.get(path, rank))
    found = []
    for path in sorted(ranks, key=ranks.__getitem__)[:50]:
        source = _source(root / path)
        is_within = not outer or Path(path).stem == outer[-1] or find_definition(source, outer[-1])
        if is_within and (lines := _definition(root, path, symbol)):
            found.append((path, lines))
    return sorted(found, key=lambda place: ("test" in place[0], ranks[place[0]], -len(place[1])))


def _definition(root: Path, path: str, symbol: str) -> range | None:
    from cortex_memory.client.history.parsing import definition_in  # slow to load

    return definition_in(path, (root / path).read_bytes(), symbol)


def _is_file(root: Path, path: str) -> bool:
    return os.path.isfile(root / path) and (root / path).resolve().is_relative_to(root.resolve())  # noqa: PTH113


def _source(file: Path) -> list[str]:
    return file.read_bytes().decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
