"""What an import of documents did, or would do."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cortex_memory.protocol.render.text import counted, one_line
from cortex_memory.protocol.render.upkeep import masked_among

if TYPE_CHECKING:
    from cortex_memory.client.importers.documents.notes import Document

_NAMED = 30  # files for each reason, except in a dry run
_STATES = {"proposed": "proposed", "rejected": "rejected", "ended": "retired", "unclear": "unclear"}


@dataclass
class DocsReport:
    read: list[str] = field(default_factory=list)  # each file, with what it gave
    states: Counter[str] = field(default_factory=Counter)  # of the decisions
    knowledge: int = 0
    masked: int = 0
    retired: list[str] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by reason
    kept: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    warnings: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add(self, path: str, document: "Document", branch: str | None) -> None:
        if document.is_record:
            [note] = document.notes
            self.states[note.state] += 1
            gave = f'{_STATES.get(note.state, note.state)} decision "{one_line(note.title, 80)}"'
        else:
            self.knowledge += len(document.notes)
            gave = counted(len(document.notes), "note")
        self.read.append(f"{path}: {gave}" + (f", so far only on {branch}" if branch else ""))
        self.warnings += [f"{path}: {doubt}" for doubt in document.doubts]

    def summary(self, dry_run: bool = False) -> str:
        decisions = f"{counted(self.states.total(), 'decision')} and {counted(self.knowledge, 'note')}"
        line = f"{'Would read' if dry_run else 'Read'} {counted(len(self.read), 'file')}: {decisions}."
        others = [f"{self.states[state]:,} {word}" for state, word in _STATES.items() if self.states[state]]
        if others:
            line += f" Of the decisions: {', '.join(others)}."
        return line + masked_among(self.masked, "record")

    def problems(self) -> list[str]:
        return [*self.warnings, *(f"Not imported: {refusal}" for refusal in self.refused)]

    def changes(self, dry_run: bool = False) -> list[str]:
        """Every file that was not simply read."""
        lines = [
            f"{'Would retire' if dry_run else 'Retired'} the memories of {each}." for each in self.retired
        ]
        for verb, groups in (("Kept", self.kept), ("Skipped", self.skipped)):
            for reason, paths in groups.items():
                shown = paths if dry_run else paths[:_NAMED]
                lines += [f"{verb} ({reason}):", *(f"  {path}" for path in shown)]
                if len(shown) < len(paths):
                    lines.append(f"  and {len(paths) - len(shown):,} more, which --dry-run names")
        return lines
