"""What a reviewer of a range of commits should know, as Markdown for a pull request."""

import re
from collections.abc import Iterator

from cortex_memory.client.follow.sync import catch_up, follow_commits
from cortex_memory.client.git.checkout import require_commit
from cortex_memory.client.git.commits import list_commits, read_commits
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import cautions, limits, render
from cortex_memory.protocol.errors import Invalid, TooLarge
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.trails import Cautions
from cortex_memory.protocol.wire import Reply

MAX_COMMITS = 1000


class Reviewed(Reply):
    sha: str
    subject: str
    memories: list[Memory]  # those that give a reason


class Review(Cautions):
    commits: list[Reviewed]
    unexplained: list[str]

    @property
    def markdown(self) -> str:
        return "\n\n".join(_blocks(self))


def review(workspace: Workspace, span: str) -> Review:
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
    catch_up(workspace, importing=False)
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
    found = workspace.client.post("/cautions", {"paths": paths}, Cautions)
    own = {memory.id for commit in reviewed for memory in commit.memories}
    return Review(
        commits=reviewed,
        unexplained=[commit.sha for commit in reviewed if not commit.memories],
        decisions=[memory for memory in found.decisions if memory.id not in own],
        risks=[memory for memory in found.risks if memory.id not in own],
        attempts=found.attempts,
    )


def _blocks(review: Review) -> Iterator[str]:
    yield "## Why these commits were made"
    yield f"{len(review.commits) - len(review.unexplained)} of {len(review.commits)} have a recorded reason."
    for commit in review.commits:
        if commit.memories:
            yield f"### `{commit.sha[:10]}` {_text(commit.subject)}"
        for memory in commit.memories:
            if memory.title != commit.subject:
                yield f"**{_text(memory.title)}**"
            yield from [_text(memory.body, 2000)] * bool(memory.body.strip())
            points = [f"- Decision: {_text(text)}" for text in memory.decisions or ()]
            points += [f"- Risk: {_text(text)}" for text in memory.risks or ()]
            yield from ["\n".join(points)] * bool(points)
    for title, items in (
        ("Decisions that this diff touches", [_text(cautions.decision(m)) for m in review.decisions]),
        ("Risks in these files", [_text(cautions.risk(m)) for m in review.risks]),
        (
            "Tried before, and given up",
            [_text(cautions.attempt(a.memory, a.revert)) for a in review.attempts],
        ),
        (
            "No recorded reason",
            [f"`{c.sha[:10]}` {_text(c.subject)}" for c in review.commits if not c.memories],
        ),
    ):
        if items:
            yield f"## {title}"
            yield "\n".join(f"- {item}" for item in items)
    if review.unexplained:
        yield 'Record one with `cortex register --sha SHA --why "..."`.'


def _text(text: str, limit: int = 700) -> str:
    """One line that Markdown shows as it is: no markup, HTML, link or mention."""
    line = re.sub(
        r"[\\`*\[\]<>&~|$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=]", r"\\\g<0>", render.one_line(text, limit)
    )
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", line).replace("@", "@\u200b")
