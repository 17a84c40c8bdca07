"""How an imported document stands in a checkout that has another version of it, or none."""

from collections.abc import Sequence
from pathlib import Path

from cortex_memory.client.git.checkout import current_branch
from cortex_memory.client.git.main_line import find_main_line
from cortex_memory.client.importers.documents.versions import blobs_on_disk, text_on_disk
from cortex_memory.protocol.documents import file_of
from cortex_memory.protocol.items import Label
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.trails import DOCS_AGENT, Trail


def differences(root: Path, trails: Sequence[Trail]) -> dict[str, tuple[Label, str]]:
    """By id, a label and its detail. A memory whose text this checkout shares has none."""
    files = {}
    for trail in trails:
        memory = trail.memory
        path = file_of(memory.kind, memory.key)
        is_imported = memory.agent == DOCS_AGENT and memory.origin == "import"
        if is_imported and not memory.retired and trail.blobs.get(path) and ".." not in Path(path).parts:
            files[memory.id] = (memory, path.lstrip("/"), trail.blobs[path])
    here = blobs_on_disk(root, {path for _, path, _ in files.values()})
    found: dict[str, tuple[Label, str]] = {}
    for id, (memory, path, blob) in files.items():
        if path not in here:
            found[id] = "other-branch", f"({_whereabouts(root, memory)})"
        elif here[path] != blob and (change := _change(root, path, memory)):
            found[id] = "changed", f"({change} in this checkout)"
    return found


def _whereabouts(root: Path, memory: Memory) -> str:
    main = None if memory.branch else find_main_line(root)
    branch = memory.branch or (main.name if main else "the main line")
    if branch == current_branch(root):
        return f"{one_line(branch, 60)}, not in this checkout"
    return one_line(branch, 60)


def _change(root: Path, path: str, memory: Memory) -> str | None:
    from cortex_memory.client.importers.documents.notes import parse  # the parsers are slow to load

    try:
        notes = parse(path, text_on_disk(root / path)).notes
    except (OSError, ValueError):
        return None
    note = next((note for note in notes if note.key == memory.key), None)
    if not note:
        return "missing from its file"
    if note.state == "ended":
        return "superseded or deprecated"
    if note.state != (memory.progress or "accepted"):
        return note.state
    is_same = note.body == memory.body and note.fields.get("choice") == memory.choice
    return None if is_same else "worded differently"
