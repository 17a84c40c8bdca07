"""Registering a change: the caller gives the reasons, and git gives the rest."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from cortex_memory.client.git import checkout
from cortex_memory.client.git.branches import branches_holding
from cortex_memory.client.git.commits import Commit, list_commits, read_commit
from cortex_memory.client.git.diffs import capped_diff
from cortex_memory.client.git.runner import GitError, run
from cortex_memory.client.history.importing import commit_fields
from cortex_memory.client.history.sync import catch_up, tell_about
from cortex_memory.client.workspace import Workspace, no_repository
from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import without_credential_paths
from cortex_memory.protocol.errors import CortexError, Invalid
from cortex_memory.protocol.reasons import Registered
from cortex_memory.protocol.render import upkeep
from cortex_memory.protocol.wire import cleaned, masked_fields


def register_change(workspace: Workspace, *, sha: str | None = None, **given: Any) -> Registered:
    """Record `given` (the fields of `POST /changes`) for a commit: `sha`, or else HEAD.

    Without `what`, the commit's message speaks for it. Whatever git cannot supply is left out, with a note.
    """
    given = {name: value for name, value in given.items() if value and str(value).strip()}
    facts: dict[str, Any] = {"repository": (workspace.root or workspace.cwd).name or workspace.project}
    commit, notes = None, list[str]()
    try:
        if not workspace.root:
            raise GitError(no_repository(workspace.cwd))
        commit = _gather(workspace.root, sha, facts, notes)
    except GitError as error:
        facts["git_note"] = limits.clip(str(error), 500)
        if sha and re.fullmatch(r"[0-9a-fA-F]{7,64}", sha):
            facts.setdefault("sha", sha)
    if "git_note" in facts:
        notes.append(f"Git data is missing: {facts['git_note']}")

    # If the commit is an amended or rebased one, this write has to revise the memory of the old.
    reachable = commit is not None and workspace.client.answers() and catch_up(workspace, imports=False)
    if given.keys() & {"what", "why", "decisions", "risks"}:
        facts.pop("origin", None)
        if "what" in given or (commit and reachable and _is_recorded(workspace, commit)):
            facts |= {"what": "", "why": None}  # the commit's message must not replace anyone's words
    if "what" not in facts | given:
        raise Invalid(f"{' '.join(notes)} So say what changed, in `what`.")
    memory = workspace.client.write_or_spool("change", **facts | given)
    if not memory:  # otherwise the daemon's reply says it
        notes += upkeep.masked(masked_fields(cleaned(facts | given)))
    if memory and commit and reachable:
        tell_about(workspace, commit)
    branch = (facts | given).get("branch")
    return Registered(
        project=workspace.project, memory=memory, sha=facts.get("sha"), branch=branch, notices=notes
    )


def _is_recorded(workspace: Workspace, commit: Commit) -> bool:
    try:
        return workspace.client.memory(commit.sha).sha == commit.sha
    except CortexError:
        return False


def _gather(root: Path, revision: str | None, facts: dict[str, Any], notes: list[str]) -> Commit:
    """Fills `facts` as it goes, so that what was read before a failure is kept."""
    facts["branch"] = checkout.current_branch(root)
    facts["repository"] = checkout.repository_label(root)
    facts["sha"] = sha = checkout.require_commit(root, revision) if revision else checkout.find_commit(root)
    if not sha:
        raise GitError("The repository has no commit yet.")
    if revision and list_commits(root, sha, "^HEAD", limit=1):
        facts["branch"] = branches_holding(root, [sha]).get(sha)
    elif not facts["branch"]:
        notes.append("HEAD is detached, so there is no branch.")
    commit = read_commit(root, sha)
    facts |= without_credential_paths(commit_fields(commit))
    if abs(datetime.now(UTC) - commit.when) < timedelta(minutes=1):
        facts["at"] = datetime.now(UTC)  # git counts whole seconds, which cannot order quick commits
    facts["diff"] = capped_diff(root, commit)
    if not revision and run(
        root, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules", limit=1
    ):
        notes.append("Uncommitted edits are not part of it: commit them, then register that commit.")
    return commit
