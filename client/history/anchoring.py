"""What a note is written about: its files as they are now, and the lines or symbols in them."""

import logging
from collections.abc import Sequence

from cortex_memory.client.git.runner import GitError, run
from cortex_memory.client.guard import subjects
from cortex_memory.client.guard.fingerprints import Source
from cortex_memory.client.guard.footprints import secret_lines
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history.parsing import definition_in
from cortex_memory.client.history.symbols import defined_names
from cortex_memory.protocol import places
from cortex_memory.protocol.redaction.files import holds_secrets

log = logging.getLogger(__name__)
_MOST_FILES = 100

Anchor = dict[str, str]


def anchors(tree: Tree, paths: Sequence[str], words: str, notices: list[str]) -> list[Anchor]:
    """`paths` may hold places. In a file with none, the note is about the symbols that its `words` name."""
    spots: dict[str, list[str]] = {}
    if len(paths) > _MOST_FILES:
        notices.append(f"All paths are kept, but only the first {_MOST_FILES} are watched for changes.")
    for place in paths[:_MOST_FILES]:
        path, spot = (place, "") if tree.exists(place) else places.split(place)
        spots.setdefault(path, []).extend(filter(None, [spot]))
    found = _versions(tree, [path for path in spots if tree.on_disk(path) is not None])
    for path, given in spots.items():
        if not holds_secrets(path) and (source := tree.source(path)):
            source = _without_secrets(source)
            for spot in given or defined_names(words, source.text):
                if hunks := subjects.hunks_at(source, spot, definition_in):
                    found.append(
                        {"type": "lines", "value": f"{path}:{spot}", "detail": subjects.encoded(hunks)}
                    )
                elif given:
                    lacks = f"has no lines {spot}" if places.line_range(spot) else f"does not define {spot}"
                    notices.append(f"{path} {lacks}, so this is about the whole file.")
    return found


def _versions(tree: Tree, files: list[str]) -> list[Anchor]:
    """They tell later readers what has changed since."""
    files = [path for path in files if "\n" not in path and not path.startswith('"')]
    try:
        blobs = run(tree.root, "hash-object", "--stdin-paths", lines=files).split() if files else []
    except GitError as error:
        log.info("Saved without file versions: %s", error)
        return []
    return [{"type": "path", "value": path, "detail": blob} for path, blob in zip(files, blobs, strict=False)]


def _without_secrets(source: Source) -> Source:
    """With those lines blank, so that the others keep their numbers."""
    if not (secret := secret_lines(source.text)):
        return source
    return Source(
        source.path, b"\n".join(b"" if line in secret else line for line in source.text.split(b"\n"))
    )
