"""`cortex check`: which change is meant, what the judge makes of it, and what the check lacked."""

import re
from collections.abc import Collection
from contextlib import nullcontext
from itertools import islice

from cortex_memory.client.git.checkout import require_commit
from cortex_memory.client.git.commits import list_commits, read_messages
from cortex_memory.client.git.head import Ancestors
from cortex_memory.client.git.runner import ask, index_being_committed, run
from cortex_memory.client.guard import judge
from cortex_memory.client.guard.changes import INDEX, read_change
from cortex_memory.client.guard.files import sort_of
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history import fingerprinting
from cortex_memory.client.history.sync import catch_up, is_imported
from cortex_memory.client.sharing import trust
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.guard import Checked
from cortex_memory.protocol.memories import revert_reason

_MOST_FINDINGS = 200
_MOST_SKIPPED = 100
_SHALLOW = "This clone is shallow, so the check lacks history. Run `git fetch --unshallow`."
_NOT_IMPORTED = "This history has not been imported, so the check lacks it. Run `cortex sync`."


def check(
    workspace: Workspace, *, staged: bool = False, base: str | None = None, end: str | None = None
) -> Checked:
    """Uncommitted or staged changes. With `base`, all since then; with `end`, up to that commit."""
    catch_up(workspace, imports=not base)  # a pull request's commits may never be merged
    index = index_being_committed() if staged else nullcontext()
    with index, Tree(workspace.require_root(), workspace.client.settings.home) as tree:
        tip = end or tree.head
        start = _fork_point(tree, base, tip) if base else tip
        paths = _changed_paths(tree, start, INDEX if staged else end)
        edits, skipped = read_change(tree, paths, start, INDEX if staged else end)

        question = judge.question(edits, start)
        evidence = workspace.client.evidence(question)
        notices = _lacking(workspace, tree)
        if start and not evidence["knows_head"] and _NOT_IMPORTED not in notices:
            notices += filter(None, [fingerprinting.fill_soon(workspace, start)])
            evidence = workspace.client.evidence(question)

        behind = Ancestors(tree.git, tree.home, start, keep=False) if start and start != tree.head else None

        def came_before(sha: str) -> bool:
            if behind is None:
                return tree.has(sha)
            return sha in behind or (tree.git.is_shallow and not tree.stored(sha))

        found = judge.judge(tree, edits, evidence, came_before)
        if found and tip and start != tip:
            found = _unanswered(workspace, found, list_commits(tree.root, tip, f"^{start}"))
    if sum(len(edit.fingerprints) for edit in edits) > len(question["fingerprints"]):
        notices.append(f"Only {len(question['fingerprints']):,} lines were held against earlier fixes.")
    if len(found) > _MOST_FINDINGS:
        notices.append(f"Only {_MOST_FINDINGS} of {len(found):,} findings are given.")
    if len(skipped) > _MOST_SKIPPED:
        notices.append(f"{len(skipped):,} files were skipped in all.")
    spotted = [each.spotted() for each in judge.at_most(_MOST_FINDINGS, found)]
    findings = workspace.client.findings(spotted, changed=paths if len(paths) < 100 else [])
    findings = [each for each in findings if not each.hint or _is_worth_a_hint(workspace, each.path)]
    notices += trust.soften(workspace, findings, base)
    return Checked(
        findings=findings,
        files=len(edits),
        skipped=dict(islice(skipped.items(), _MOST_SKIPPED)),
        notices=notices,
    )


def _fork_point(tree: Tree, base: str, tip: str | None) -> str:
    """What `base` has gained since the work left it is no part of the change."""
    try:
        start = require_commit(tree.root, base)
    except NotFound:
        if tree.git.is_shallow:
            raise Invalid(f"There is no commit {base!r} here. {_SHALLOW}") from None
        raise
    return (tip and ask(tree.root, "merge-base", start, tip)) or start


def _changed_paths(tree: Tree, start: str | None, end: str | None) -> list[str]:
    options = ["--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules"]
    since = [start] if start else []
    if end is not None:
        sides = ["--cached", *since] if end == INDEX else [*since, end]
        return run(tree.root, "diff", *options, *sides, "--").split("\0")[:-1]
    paths = tree.uncommitted()
    if start and tree.head and start != tree.head:
        paths += run(tree.root, "diff", *options, start, tree.head, "--").split("\0")[:-1]
    return list(dict.fromkeys(paths))


def _lacking(workspace: Workspace, tree: Tree) -> list[str]:
    if tree.git.is_shallow:
        return [_SHALLOW]
    if not is_imported(workspace, tree):
        return [_NOT_IMPORTED]
    return []


def _unanswered(
    workspace: Workspace, found: list[judge.Found], commits: Collection[str]
) -> list[judge.Found]:
    """A commit answers a finding if its reason names the commit or memory that it goes against."""
    reasons = [trail.memory.text for trail in workspace.client.trails_at(commits, reasoned=True)]
    for commit in read_messages(workspace.require_root(), commits):
        is_bare_revert = "This reverts commit" in commit.body and not revert_reason(commit.body)
        if not is_bare_revert:
            reasons.append(commit.message)
    named = tuple(re.findall(r"\b(?:[0-9a-f]{7,64}|m_[0-9a-z]{11})\b", "\n".join(reasons)))
    return [each for each in found if each.memory not in named and not (each.sha or "").startswith(named)]


def _is_worth_a_hint(workspace: Workspace, path: str) -> bool:
    return sort_of(path) != "ignored" and (workspace.require_root() / path).is_file()
