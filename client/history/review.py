"""What a reviewer of a range of commits should know."""

import re

from cortex_memory.client.git.checkout import require_commit
from cortex_memory.client.git.commits import list_commits, read_commits
from cortex_memory.client.history.checking import check
from cortex_memory.client.history.sync import catch_up, follow_commits
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import Invalid, TooLarge
from cortex_memory.protocol.reasons import Review, Reviewed
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.render.guard import caveats

MAX_COMMITS = 1000


def review_span(workspace: Workspace, span: str) -> Review:
    """`span` is `BASE..HEAD`; either side may be left out, and is then HEAD. Merge commits need no reason."""
    root = workspace.require_root()
    sides = [*re.split(r"\.\.\.?", span, maxsplit=1), ""]
    base, head = (require_commit(root, side or "HEAD") for side in sides[:2])
    shas = list_commits(root, head, f"^{base}", limit=MAX_COMMITS + 1)[::-1]
    if len(shas) > MAX_COMMITS:
        raise TooLarge(f"{span} is over the limit of {MAX_COMMITS} commits. Choose a later base.")
    commits = [commit for commit in read_commits(root, shas) if len(commit.parents) < 2]
    if any(commit.shallow for commit in commits):
        raise Invalid(f"This clone is too shallow to show {span}. Run `git fetch --unshallow` first.")
    catch_up(workspace, imports=False)
    # Followed here, and not only by a sync, so that a token that may only read gets the same answer.
    known = follow_commits(workspace, shas)
    explained = [trail for trail in known if trail.memory.origin != "import" and trail.memory.text.strip()]
    reviewed = [
        Reviewed(
            sha=commit.sha,
            subject=clean(commit.subject),
            memories=[trail.memory for trail in explained if commit.sha in trail.commits],
        )
        for commit in commits
    ]
    paths = list(dict.fromkeys(path for commit in commits for path in commit.files))[: limits.LIST_ITEMS]
    found = workspace.client.cautions(paths)
    own = {memory.id for commit in reviewed for memory in commit.memories}
    checked = check(workspace, base=base, end=head)
    notices = caveats(checked)
    if found.more:
        notices.append(
            f"Older decisions, risks and dead ends about these files are left out: {found.more:,}."
        )
    return Review(
        more=found.more,
        findings=checked.findings,
        notices=notices,
        commits=reviewed,
        unexplained=[commit.sha for commit in reviewed if not commit.memories],
        decisions=[memory for memory in found.decisions if memory.id not in own],
        risks=[memory for memory in found.risks if memory.id not in own],
        attempts=found.attempts,
    )
