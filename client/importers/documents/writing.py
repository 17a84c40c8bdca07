"""Sending what was read to the daemon: the notes, then where each file came from and what of it holds."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from cortex_memory.client.api import Api
from cortex_memory.client.importers.documents.anchors import Tree
from cortex_memory.client.importers.documents.notes import Document, Note
from cortex_memory.client.importers.documents.versions import Checkout, Version
from cortex_memory.protocol import limits
from cortex_memory.protocol.documents import ReadFile
from cortex_memory.protocol.trails import DOCS_AGENT

_BATCH = 50


@dataclass
class Read:
    """One file, as it was read. A removed one has an empty document."""

    version: Version
    document: Document = field(default_factory=Document)
    successor: str | None = None  # the path of the record that replaces it
    reworded: list[str] = field(default_factory=list)  # keys that a person has edited, which are left alone


def write(client: Api, checkout: Checkout, files: dict[str, Read], with_manual: bool) -> list[str]:
    """Gives the daemon's refusals, such as of a note that was purged."""
    refusals = _write_notes(client, checkout, files)
    client.report_documents(
        ReadFile(
            path=path,
            source=checkout.source(read.version, with_manual),
            branch=read.version.branch,
            in_force=[note.key for note in read.document.notes if note.state != "ended"],
            successor=f"doc:{read.successor}" if read.successor else None,
        )
        for path, read in files.items()
    )
    return refusals


def _write_notes(client: Api, checkout: Checkout, files: dict[str, Read]) -> list[str]:
    notes = []
    for path, read in files.items():
        notes += [(path, note) for note in read.document.notes if note.key not in read.reworded]
    if not notes:
        return []
    tree = Tree(checkout.listed | checkout.on_main.keys())
    undated = [path for path, note in notes if note.kind == "decision" and "at" not in note.fields]
    added = checkout.first_committed(undated)
    refusals = []
    for start in range(0, len(notes), _BATCH):
        batch = notes[start : start + _BATCH]
        drafts = [_draft(path, files[path], note, tree, added.get(path)) for path, note in batch]
        lines = "\n".join(json.dumps(draft, default=str) for draft in drafts)
        for refusal in client.import_lines(lines.encode()).refused:
            refusals.append(f"{batch[refusal.line - 1][0]}: {refusal.reason}")
    return refusals


def _draft(path: str, read: Read, note: Note, tree: Tree, added: datetime | None) -> dict[str, object]:
    draft: dict[str, object] = {
        "kind": note.kind,
        "key": note.key,
        "title": limits.clip(note.title, 300),
        "body": note.body,
        "paths": tree.anchors(path, note, read.document.globs),
        "anchors": [{"type": "path", "value": path, "detail": read.version.edited_blob or read.version.blob}],
        "branch": read.version.branch,
        "origin": "import",
        "agent": DOCS_AGENT,
        "at": added,
    }
    if note.kind == "decision":
        draft["status"] = "accepted" if note.state == "ended" else note.state
    return draft | note.fields
