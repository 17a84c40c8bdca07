"""What a project must hold. Each wording and message is known by a number, which rises with time."""

import json
import re
from dataclasses import dataclass, field

from cortex_memory.protocol.conversations import Citation

TRAILER = "Reviewed-by: Ann Lee <ann@example.org>"  # in every text, so no purge may take it


def word(number):
    return f"entry{number:05}x"


def title(number):
    return f"What we learnt of {word(number)}"


def body(number):
    return f"Nobody else says this about {word(number)}.\n{TRAILER}"


def number_of(text):
    return int(re.search(r"entry(\d+)x", text)[1])


@dataclass
class Note:
    kind: str
    wordings: set[int]
    standing: int
    live: bool = True
    # The model does not predict these. It reads them after each step, to know whom the next one reaches.
    key: str = field(default="", compare=False)
    successor: str | None = field(default=None, compare=False)
    # When someone here last wrote, forgot, restored or superseded it.
    touched: int = field(default=0, compare=False)

    def reword(self, number):
        self.wordings.add(number)
        self.standing = self.touched = number


@dataclass
class Project:
    notes: dict[str, Note] = field(default_factory=dict)
    messages: set[int] = field(default_factory=set)
    purged: set[str] = field(default_factory=set)  # ids, and the shas of commits

    def has_purged(self, id, note):
        return id in self.purged or (note.kind == "change" and note.key in self.purged)

    def holder(self, kind, key):
        for id, note in self.notes.items():
            if (note.kind, note.key) == (kind, key) and not note.successor:
                return id
        return None

    def successors(self, id):
        """This id and those that follow it, in order."""
        row = []
        while id in self.notes:
            assert id not in row, f"{id} succeeds itself"
            row.append(id)
            id = self.notes[id].successor
        return row

    def take_in(self, other, found):
        """The clashes of docs/data.md. `found` is what the store holds afterwards."""
        for id, incoming in other.notes.items():
            here = self.notes.get(id)
            if self.has_purged(id, incoming) and not here:
                continue
            is_live = incoming.live
            if id in found.successors(incoming.successor):  # each side had replaced the other's choice
                is_live = found.notes[id].live
            if not here:
                self.notes[id] = Note(incoming.kind, set(incoming.wordings), incoming.standing, is_live)
            elif id in self.purged:
                # Purged in a copy, whose digests have come here. Any of its lines may be refused.
                assert here.wordings <= found.notes[id].wordings <= here.wordings | incoming.wordings
                self.notes[id] = found.notes[id]
                self.notes[id].touched = here.touched
            else:
                here.wordings |= incoming.wordings
                here.standing = max(here.standing, incoming.standing)
                here.live = here.live and is_live
        self.purged |= other.purged

        for id, note in self.notes.items():
            stored = found.notes[id]
            if note.live and stored.successor:  # which only a later memory under the same key may do
                winner = found.notes[found.holder(stored.kind, stored.key)]
                assert winner.live and winner.standing > note.standing, f"{id} lost to an earlier one"
                note.live = False


def read_export(export):
    """The project that an export describes. Texts must be whole, and citations true."""
    project, said, cited, keys = Project(), {}, {}, []
    for record in map(json.loads, export.splitlines()):
        if record["record"] == "message":
            number = number_of(record["text"])
            assert record["text"] == f"{title(number)}\n{TRAILER}"
            assert number not in project.messages, "a message is doubled"
            project.messages.add(number)
            said[record["session_id"], record["n"]] = number
        elif record["record"] == "memory" and record["kind"] == "episode":
            citation = Citation.parse(record["key"])
            cited[citation.session, citation.first] = number_of(record["title"])
        elif record["record"] == "memory":
            number, successor = _wording(record), record.get("superseded_by")
            note = Note(record["kind"], {number}, number, "retired" not in record, record["key"], successor)
            project.notes[record["id"]] = note
            if not successor:
                keys.append((note.kind, note.key))
        elif record["record"] == "revision" and record["memory_id"] in project.notes:
            project.notes[record["memory_id"]].wordings.add(_wording(record))
    for id in project.notes:
        project.successors(id)
    assert len(keys) == len(set(keys)), "two memories hold one key"
    assert cited.items() <= said.items(), "an episode cites other text than its own"
    return project


def _wording(record):
    number = number_of(record["title"])
    assert (record["title"], record["body"]) == (title(number), body(number))
    return number
