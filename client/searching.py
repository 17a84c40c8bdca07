"""A search from a working folder, and its reply as short text."""

from datetime import datetime
from typing import Any

from cortex_memory.client.follow import checked
from cortex_memory.client.follow.checked import CheckedHit, CheckedSearch
from cortex_memory.client.follow.sync import catch_up
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.recall import Hit, SearchOut

NEAREST = 3
SNIPPETS_BYTES = 1000  # shared among the hits, so that a longer list is no longer to read


def search(workspace: Workspace, query: str, **options: Any) -> CheckedSearch:
    catch_up(workspace)
    options["paths"] = [workspace.relative(path) for path in options.get("paths") or ()]
    # `now` carries this machine's offset, in which "yesterday" is read.
    return checked.hits(workspace, workspace.client.search(query, now=datetime.now().astimezone(), **options))


def as_text(found: SearchOut, snippets_bytes: int = SNIPPETS_BYTES) -> str:
    hits = found.hits[:NEAREST] if found.weak else found.hits
    lines = [_hit(hit, min(300, snippets_bytes // len(hits))) for hit in hits]
    if found.weak or not hits:
        lines.insert(0, "Nothing recorded answers this." + " The nearest, probably unrelated:" * bool(hits))
    return "\n".join([*lines, *found.notices])


def _hit(hit: Hit, snippet_bytes: int) -> str:
    text = render.entry(hit, hit.snippet if hit.snippet != hit.title else "", snippet_bytes)
    if isinstance(hit, CheckedHit) and hit.checkout:
        first, newline, rest = text.partition("\n")
        text = f"{first} [{hit.standing}]{newline}{rest}"
    if hit.signals:
        shares = sorted(hit.signals.items(), key=lambda signal: -abs(signal[1]))
        text += f"\n  score {hit.score:.2f}: " + ", ".join(f"{name} {share:+.2f}" for name, share in shares)
    return text
