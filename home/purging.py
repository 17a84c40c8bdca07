"""What a purge does to this machine's spool. Hooks load `spool.py`, and need none of this."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex_memory.home.folders import write_private
from cortex_memory.home.spool import Spool
from cortex_memory.protocol.curation import SpooledWrite
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.traces import spellings, without


@dataclass(frozen=True)
class Cut:
    shown: SpooledWrite
    rest: str  # what the file is to hold, unless it is deleted


def cuts(spool: Spool, text: str | None, own: Collection[str], memories: Collection[Memory]) -> list[Cut]:
    """A write goes if it holds the text, or is to one of the memories. Any other only loses their words.

    Writes that wait for the project under another address are reached too, since that may be the same daemon.
    It may as well be another, so those are never taken to be to these memories.
    """
    # Twice: a file is JSON, and may hold a tool call's JSON.
    texts, words = spellings(spellings([text] if text else [])), spellings(spellings(own))
    found = []
    for path in sorted(spool.folder.parents[1].glob(f"*/{spool.folder.name}/[0-9]*")):
        try:
            held = path.read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:  # delivered meanwhile
            continue
        draft, rest = _draft(held), without(held, words)
        title = str(draft.get("title") or draft.get("what") or "")
        is_to_them = path.parent == spool.folder and _is_to(draft, title in own, memories)
        deleted = is_to_them or any(form in held for form in texts)
        if deleted or rest != held:
            found.append(Cut(SpooledWrite(file=str(path), title=one_line(title), deleted=deleted), rest))
    return found


def make(found: Iterable[Cut]) -> None:
    for cut in found:
        path = Path(cut.shown.file)
        if cut.shown.deleted:
            path.unlink(missing_ok=True)
        elif path.exists():
            write_private(path, cut.rest)


def _draft(held: str) -> dict[str, Any]:
    """A refused write's file has the reason on further lines. A damaged one is searched as text."""
    try:
        body = json.loads(held.partition("\n")[0])["body"]
        return dict(body.get("checkpoint", body))
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _is_to(draft: dict[str, Any], has_their_title: bool, memories: Collection[Memory]) -> bool:
    key = draft.get("key") or draft.get("sha")
    if not key:
        return has_their_title
    holders = [memory for memory in memories if (memory.kind, memory.key) == (draft.get("kind"), key)]
    # A superseded memory's key has passed to its successor.
    return any(has_their_title or not memory.superseded_by for memory in holders)
