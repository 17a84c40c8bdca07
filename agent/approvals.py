"""What the agent may do without asking, and asking for the rest."""

import hashlib
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from cortex_memory.agent.events import Event, FrontEnd, Question, Stopped
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.folders import write_private
from cortex_memory.protocol.errors import Forbidden, Invalid

# Plain words and quoted text only: nothing that chains, redirects or substitutes.
_PLAIN_ARGUMENTS = re.compile(r"""(?:[\w @%+=:,./*-]|'[^']*'|"[^"$`\\]*")*+""")


@dataclass(frozen=True)
class Rule:
    """Leave to `run` one exact command, to `start` one with further plain arguments, or to `edit` a file."""

    verb: Literal["run", "start", "edit"]
    subject: str

    def covers(self, wish: "Rule") -> bool:
        if self.verb != "start":
            return self == wish
        if wish.verb != "run":
            return False
        if wish.subject == self.subject:
            return True
        arguments = wish.subject.removeprefix(f"{self.subject} ")
        return arguments != wish.subject and bool(_PLAIN_ARGUMENTS.fullmatch(arguments))

    def __str__(self) -> str:
        if self.verb == "start":
            return f"run {spelt_out(self.subject)}, with any plain arguments"
        return f"{self.verb} {spelt_out(self.subject)}"


_RULES = TypeAdapter(list[Rule])


def own_folder(workspace: Workspace) -> Path:
    """Where the user's choices for this work tree are kept: in their home, which no clone can bring."""
    key = f"{workspace.project}\0{workspace.require_root()}".encode(errors="surrogateescape")
    return workspace.client.settings.home / "agent" / hashlib.sha256(key).hexdigest()[:16]


def spelt_out(text: str) -> str:
    """Every character that could hide a part of what is approved, as an escape such as `\\x1b`."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)


class Approvals:
    def __init__(
        self, workspace: Workspace, given: Sequence[Rule], front_end: FrontEnd, stop: threading.Event
    ) -> None:
        """`given` are the rules of the command line, which are not saved."""
        self.given, self._front_end, self._stop = given, front_end, stop
        self._file = own_folder(workspace) / "approvals.json"
        # A checkout could put a file there, so then none is believed.
        self._is_in_work_tree = self._file.resolve().is_relative_to(workspace.require_root())

    def require_command(self, command: str) -> None:
        question = Question("Run this command?", spelt_out(command))
        self._require(Rule("run", command.strip()), question, "this command")

    def require_edit(self, name: str, diff: str) -> None:
        title = f"Edit {spelt_out(name)}? Other programs may execute what it holds."
        question = Question(title, spelt_out(diff), is_diff=True)
        self._require(Rule("edit", name), question, f"an edit of {name}, which other programs execute")

    def _require(self, wish: Rule, question: Question, what: str) -> None:
        if any(rule.covers(wish) for rule in [*self.given, *self.saved()]):
            return
        self._front_end.ask(question)
        question.wait(self._stop)
        if self._stop.is_set():
            raise Stopped("The user stopped the turn, so this was not done.")
        if question.outcome == "expired":
            raise Forbidden(f"Nobody answered in time, so {what} is not allowed. Say what you need.")
        if question.outcome == "no":
            raise Forbidden(f"The user has not allowed {what}. Use the other tools, or say what you need.")
        if question.outcome == "always":
            try:
                self.save([*self.saved(), wish])
            except Invalid as error:
                self._front_end.show(Event("warning", f"Allowed this once. {error}"))

    def saved(self) -> list[Rule]:
        if self._is_in_work_tree or not self._file.exists():
            return []
        try:
            return _RULES.validate_json(self._file.read_text(encoding="utf-8-sig"))
        except (ValidationError, UnicodeDecodeError):
            raise Invalid(f"{self._file} is not a list of approvals. Delete it to start afresh.") from None

    def save(self, rules: Sequence[Rule]) -> None:
        if self._is_in_work_tree:
            raise Invalid("No approval is saved while CORTEX_HOME lies inside the work tree. Move it out.")
        write_private(self._file, _RULES.dump_json(list(dict.fromkeys(rules)), indent=2).decode())
