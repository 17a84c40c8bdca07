"""Telling the daemon what has happened in a work tree since it last heard."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cortex_memory.client.git import checkout
from cortex_memory.client.git.branches import on_local_branches
from cortex_memory.client.git.commits import Commit, find_reverts, list_commits
from cortex_memory.client.git.diffs import capped_diff
from cortex_memory.client.git.head import GitFiles
from cortex_memory.client.git.reflog import Report, Step, read_reflog, reflog_length, reports
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history import fingerprinting, importing
from cortex_memory.client.history.position import Position, advancing, load
from cortex_memory.client.history.rewrites import Lineage, Rewrites
from cortex_memory.client.importers.documents.following import follow_documents
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import CortexError, NotFound
from cortex_memory.protocol.trails import Move, Trail

log = logging.getLogger(__name__)

_RECENT = 50  # reflog entries and commits that are examined when there is no record of an earlier sync


@dataclass
class SyncReport:
    followed: int = 0
    imported: int = 0
    refused: list[str] = field(default_factory=list)


def sync(
    workspace: Workspace, *, thorough: bool = True, imports: bool = True, wait: float = 120
) -> SyncReport:
    """Follow rewrites, then import and fingerprint commits. Unless `thorough`, only those that are new."""
    root, report = workspace.require_root(), SyncReport()
    state = GitFiles(root).state()
    if not thorough and load(workspace).caught_up == state:  # as before most calls, so it runs no git
        return report
    with advancing(workspace, wait) as position:
        head, length = checkout.find_commit(root), reflog_length(root)
        if not head:
            return report
        with reports(root) as reported:
            if thorough or reported or (head, length) != (position.followed, position.reflog):
                report.followed = _follow(workspace, _steps(root, head, length, position, thorough), reported)
                position.followed, position.reflog = head, length
                position.branches = list(dict.fromkeys([workspace.branch() or "", *position.branches]))[:200]
        position.imported = position.imported or head  # importing all of history takes the user's word
        if imports:
            position.main = follow_documents(workspace, position.imported, head, position.main, thorough)
        if imports and (thorough or head != position.imported) and not checkout.is_rebasing(root):
            done = (
                importing.import_git(workspace)
                if thorough
                else _import_since(workspace, head, position.imported)
            )
            report.imported, report.refused, position.imported = done.imported, done.refused, head
        has_all = position.imported == head
        if not thorough and not checkout.is_rebasing(root):
            fingerprinting.keep_up(workspace, head, whole=has_all)
        if imports and has_all:
            position.caught_up = state
    if thorough:  # outside the lock, since it may take minutes
        fingerprinting.fill(workspace, head)
    return report


def catch_up(workspace: Workspace, *, imports: bool = True, wait: float = 5) -> bool:
    """Sync if HEAD has moved. The call that follows matters more, so a failure only gives False."""
    try:
        if workspace.root:
            sync(workspace, thorough=False, imports=imports, wait=wait)
    except (CortexError, OSError) as error:
        log.info("Not synced: %s", error)
        return False
    return True


def catch_up_with_history(workspace: Workspace) -> None:
    """What the guard has done in the background. A history that was never imported is not read unasked."""
    catch_up(workspace, wait=60)
    with Tree(workspace.require_root(), workspace.client.settings.home) as tree:
        if tree.head and is_imported(workspace, tree):
            fingerprinting.fill(workspace, tree.head, wait=False)


def is_imported(workspace: Workspace, tree: Tree) -> bool:
    """Whether the oldest commit is, since an import starts with the newest."""
    try:
        return not tree.ancestors or bool(workspace.client.memory(tree.ancestors.oldest))
    except NotFound:
        return False


def tell_about(workspace: Workspace, commit: Commit) -> None:
    """Report what a newly registered commit renames and reverts, and the marks by which to follow it."""
    try:
        _follow(workspace, [Step(commit.sha, fresh=True)], [])
        workspace.client.follow(reverts=find_reverts(workspace.require_root(), [commit.sha]))
        fingerprinting.send(workspace, workspace.client.fingerprinted([commit.sha]).missing)
    except CortexError as error:
        log.info("Left to the next sync: %s", error)


def follow_commits(workspace: Workspace, shas: Sequence[str]) -> list[Trail]:
    """The memories that stand for `shas` (oldest first), rewritten or not. It writes nothing."""
    trails, lineages = _trace(workspace, Rewrites(workspace.require_root(), [Step(sha) for sha in shas]))
    return [
        trail.model_copy(update={"commits": each.commits})
        for trail, each in zip(trails, lineages, strict=True)
    ]


def _steps(root: Path, head: str, length: int, position: Position, thorough: bool) -> list[Step]:
    """The reflog's new entries, then the commits that HEAD has gained in other ways."""
    unseen = length - position.reflog if position.followed and length >= position.reflog else _RECENT
    if thorough:
        unseen = max(unseen, _RECENT)
    earlier, steps = read_reflog(root, unseen)
    gained = []
    if position.followed:
        # Going back to a branch gains nothing that was not looked at before, however far away it is.
        seen = [f"^{sha}" for sha in {position.followed, *earlier}]
        gained = list_commits(root, head, f"^{position.followed}", limit=_RECENT) + list_commits(
            root, head, *seen
        )
    recent = list_commits(root, head, limit=_RECENT) if thorough or not position.followed else []
    return steps + [Step(sha) for sha in reversed(dict.fromkeys(gained + recent))]


def _follow(workspace: Workspace, steps: Sequence[Step], reported: Sequence[Report]) -> int:
    """Gives the number of memories that gained a commit."""
    root = workspace.require_root()
    rewrites = Rewrites(root, steps, reported)
    trails, lineages = _trace(workspace, rewrites)
    moves = list(_moves(rewrites, trails, lineages))
    renames = [pair for step in rewrites.steps for pair in rewrites.commits[step.sha].renames.items()]
    workspace.client.follow(moves=moves, renames=dict.fromkeys(renames))
    if reworded := _reworded(trails, lineages, moves, rewrites.commits):
        importing.import_commits(workspace, sorted(on_local_branches(root, reworded)))
    return sum(bool(move.commits) for move in moves)


def _trace(workspace: Workspace, rewrites: Rewrites) -> tuple[list[Trail], list[Lineage]]:
    trails = [trail for trail in workspace.client.trails_at(*rewrites.wanted()) if trail.memory.sha]
    lineages = [Lineage(trail.memory.id, list(trail.commits), set(trail.marks)) for trail in trails]
    rewrites.follow(lineages)
    return trails, lineages


def _moves(rewrites: Rewrites, trails: list[Trail], lineages: list[Lineage]) -> Iterator[Move]:
    root, commits = rewrites.root, rewrites.commits
    live = on_local_branches(
        root, {sha for each in lineages if len(each.commits) > 1 for sha in each.commits}
    )
    pairs = sorted(zip(trails, lineages, strict=True), key=lambda pair: pair[0].memory.origin == "import")
    # For each commit, how many memories with written reasons it stands for.
    sharing = Counter(sha for trail, each in pairs if trail.memory.origin != "import" for sha in each.commits)
    for trail, lineage in pairs:
        marks = sorted(lineage.marks.difference(trail.marks))
        move = Move(id=lineage.id, commits=lineage.commits[len(trail.commits) :], marks=marks)
        # A memory takes a new sha as its own once the old is on no branch, unless it shares the new one.
        reasoned = trail.memory.origin != "import"
        only_itself = 1 if reasoned else 0
        heirs = [
            sha for sha in lineage.commits if sha in live and sha in commits and sharing[sha] == only_itself
        ]
        if heirs and trail.memory.sha not in live:
            heir = commits[heirs[-1]]
            move.sha, move.files = heir.sha, importing.commit_fields(heir)["files"]
            if reasoned and not rewrites.is_same_patch(trail.memory.sha or "", heir.sha):
                move.diff = capped_diff(root, heir)
            sharing[heir.sha] += 1
        if move.commits or move.marks or move.sha:
            yield move


def _reworded(
    trails: list[Trail], lineages: list[Lineage], moves: list[Move], commits: dict[str, Commit]
) -> list[str]:
    """Rewritten commits to import all the same: nobody gave reasons for them, and their message is new."""
    holders = defaultdict(list)
    for trail, lineage in zip(trails, lineages, strict=True):
        for sha in lineage.commits:
            holders[sha].append(trail.memory)
    keys = {move.sha for move in moves}
    shas = []
    for sha in dict.fromkeys(sha for move in moves for sha in move.commits):
        if any(held.origin != "import" for held in holders[sha]):
            continue
        if sha in keys or all(held.title != commits[sha].subject for held in holders[sha]):
            shas.append(sha)
    return shas


def _import_since(workspace: Workspace, head: str, last: str) -> importing.ImportReport:
    root = workspace.require_root()
    if checkout.find_commit(root, last):
        shas = list_commits(root, head, f"^{last}")
    else:
        shas = _since_known(workspace, head)
    report = importing.import_commits(workspace, workspace.client.unknown_commits(shas))
    workspace.client.follow(reverts=find_reverts(root, shas))
    return report


def _since_known(workspace: Workspace, head: str) -> list[str]:
    """For when git has pruned the last imported commit: all after the newest that the project knows."""
    root = workspace.require_root()
    history = list_commits(root, head)
    unknown = set(workspace.client.unknown_commits(history))
    known = next((sha for sha in history if sha not in unknown), None)
    if not known:  # importing all of history takes the user's word
        return history[:_RECENT]
    return list_commits(root, head, f"^{known}")
