"""The guard over the agent's own edits.

It goes the way of the hooks: `Watch` tells the agent's changes from those that were there before, and the
daemon says each finding once, and counts it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex_memory.agent.conversation import AGENT
from cortex_memory.agent.events import Event
from cortex_memory.agent.shell import last_move_was_a_commit
from cortex_memory.agent.undo import Change
from cortex_memory.client.guard.watch import Watch
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.render.guard import listing
from cortex_memory.protocol.render.text import fenced


@dataclass
class _Site:
    root: Path
    home: Path
    server: str
    project: str
    in_git: bool = True


class Guard:
    def __init__(self, workspace: Workspace, session: str, show: Callable[[Event], None]) -> None:
        settings = workspace.client.settings
        self._workspace, self._session, self._show = workspace, session, show
        self._site = _Site(workspace.require_root(), settings.home, settings.server, workspace.project)

    def survey(self) -> None:
        """Before the agent may write: whatever has changed since its last edit, someone else changed."""
        with self._watch() as watch:
            watch.survey()

    def check(self, changes: Sequence[Change], by_command: bool) -> str:
        """Show the findings that these changes bring and that are new, and give them for the model too."""
        evidence = self._workspace.client.evidence
        with self._watch() as watch:
            if by_command and watch.tree.git.is_merging:  # git has written other people's lines
                return ""
            if by_command and watch.new_commit() and last_move_was_a_commit(self._site.root):
                return self._tell(watch.judge_commit(evidence))
            # A survey reads only so many files. For one, the journal knows what it held before.
            if len(changes) == 1 and isinstance(old := changes[0].old, str):
                watch.discount(changes[0].name, lambda _: old.encode("latin-1"))
            return self._tell(watch.judge([change.name for change in changes], evidence))
        return ""

    def check_again(self) -> None:
        """After an undo, so that the findings that are gone count as taken back."""
        with self._watch() as watch:
            self._tell(watch.judge(watch.edited, self._workspace.client.evidence))

    def _tell(self, verdict: dict[str, Any]) -> str:
        who = {"session": self._session, "agent": AGENT, "branch": self._workspace.branch()}
        findings = self._workspace.client.hook(event="edit", **who, **verdict).findings
        if not findings:
            return ""
        # Worded as for a person: this model has a shell, and none of the MCP tools.
        text = f"About this change:\n{listing(findings, for_agent=False)}"
        self._show(Event("warning", text))
        return fenced(text)

    @contextmanager
    def _watch(self) -> Iterator[Watch]:
        """An edit that was made must reach the model as made, whatever becomes of its check."""
        try:
            with Watch(self._site, self._session) as watch:
                yield watch
        except (CortexError, OSError) as error:
            self._show(Event("warning", f"The guard could not check: {error}"))
