"""Searching, briefing and noting from a work tree: what the client adds to the daemon's answers."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import Field

from cortex_memory.client.follow import position
from cortex_memory.client.follow.standing import Label, Standing, standings
from cortex_memory.client.follow.sync import catch_up
from cortex_memory.client.git.runner import GitError, run
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.limits import tokens
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.recall import ContextOut, Hit, SearchOut
from cortex_memory.protocol.trails import Trails

log = logging.getLogger(__name__)

_MEMORY_LINE = re.compile(r"(?m)^(?:- )?\[(m_\w+)\] .*")


class CheckedHit(Hit):
    checkout: Label | None = Field(
        default=None, description="How it stands here; null if it is about no code."
    )
    checkout_detail: str | None = Field(default=None, description="Which branch, or by which commit and why.")
    checkout_commit: str | None = Field(default=None, description="What changed, reverted or removed it.")

    @property
    def standing(self) -> str:
        """Such as `changed by 1a2b3c4d5e: Raise the timeout`. Empty when there is no label."""
        return " ".join(filter(None, (self.checkout, self.checkout_detail)))


class CheckedSearch(SearchOut):
    hits: list[CheckedHit]  # type: ignore[assignment]


def hits(workspace: Workspace, found: SearchOut) -> CheckedSearch:
    """The reply of a search, with each hit's standing in this checkout."""
    notices = list(found.notices)
    try:
        labels = label(workspace, [hit.id for hit in found.hits])
    except CortexError as error:
        labels = {}
        notices.append(f"The hits were not checked against this checkout: {error}")
    labelled = [_checked(hit, labels.get(hit.id)) for hit in found.hits]
    return CheckedSearch(**dict(found) | {"hits": labelled, "notices": notices})


def context(
    workspace: Workspace,
    task: str = "",
    *,
    paths: Sequence[str] | None = None,
    budget: int = 2000,
    **fields: Any,
) -> ContextOut:
    """`POST /context` once the daemon has caught up with HEAD, labelled and still within the budget."""
    catch_up(workspace)
    fields["paths"] = [workspace.relative(path) for path in paths or ()]
    fields |= {"branch": workspace.branch(), "worktree": workspace.root and str(workspace.root)}
    labels, room = Labels(workspace), budget
    while True:
        briefing = workspace.client.context(task, budget=room, **fields)
        text = labels.added_to(briefing.text)
        if tokens(text) <= budget:
            return briefing.model_copy(update={"text": text, "tokens": tokens(text)})
        room = max(budget - (tokens(text) - briefing.tokens), briefing.tokens // 2, 1)


class Labels:
    """Marks each line of a text that gives a memory which does not hold in this checkout."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[str, Standing | None] = {}

    def added_to(self, text: str) -> str:
        ids = [line[1] for line in _MEMORY_LINE.finditer(text) if line[1] not in self._known]
        self._known |= dict.fromkeys(ids)
        try:
            self._known |= label(self._workspace, ids, _is_advice)
        except CortexError as error:
            log.info("Not checked against this checkout: %s", error)
        return _MEMORY_LINE.sub(self._marked, text)

    def _marked(self, line: re.Match[str]) -> str:
        standing = self._known[line[1]]
        if not standing or standing.label == "current" or f"Reverted by {standing.by!s:.10}" in line[0]:
            return line[0]
        return f"{line[0]} [{standing}]"


def _is_advice(memory: Memory) -> bool:
    """Imported commit messages are plain history, and checking old ones would walk all of it."""
    return memory.kind in ("decision", "knowledge") or (memory.kind == "change" and memory.origin != "import")


def label(
    workspace: Workspace, ids: Sequence[str], wanted: Callable[[Memory], bool] = lambda _: True
) -> dict[str, Standing]:
    if not workspace.root or not ids:
        return {}
    found = workspace.client.post("/trails", {"ids": ids}, Trails)
    found = found.model_copy(update={"trails": [trail for trail in found.trails if wanted(trail.memory)]})
    return standings(workspace.root, found, position.load(workspace).branches)


def anchored(workspace: Workspace, paths: Sequence[str]) -> dict[str, Any]:
    """The `paths` and `anchors` of a note: the version of each file tells later readers what has changed."""
    named = list(dict.fromkeys(map(workspace.relative, paths)))
    if not (root := workspace.root):
        return {"paths": named}
    inside = (path for path in named if not re.search(r'^[/"]|^\.\./|\n', path))
    files = [path for path in inside if os.path.isfile(root / path)][:100]  # noqa: PTH113
    try:
        blobs = run(root, "hash-object", "--stdin-paths", lines=files).split() if files else []
    except GitError as error:
        log.info("Saved without file versions: %s", error)
        blobs = []
    anchors = [
        {"type": "path", "value": path, "detail": blob} for path, blob in zip(files, blobs, strict=False)
    ]
    return {"paths": named, "anchors": anchors}


def _checked(hit: Hit, standing: Standing | None) -> CheckedHit:
    if not standing:
        return CheckedHit(**dict(hit))
    detail = standing.detail or None
    return CheckedHit(
        **dict(hit), checkout=standing.label, checkout_detail=detail, checkout_commit=standing.by
    )
