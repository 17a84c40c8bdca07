"""What `recall` and `cortex show` expand."""

import re
from contextlib import suppress

from cortex_memory.client import conversations
from cortex_memory.client.curation import note_opened
from cortex_memory.client.follow import calls, checked
from cortex_memory.client.follow.sync import catch_up
from cortex_memory.client.follow.why import explain
from cortex_memory.client.git.checkout import find_commit
from cortex_memory.client.git.runner import GitError
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.limits import KB
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.wire import Reply

PAGE_BYTES = 12 * KB


def expand(workspace: Workspace, ref: str) -> tuple[Reply, str]:
    """What stands behind a reference: as the daemon gave it, and as text."""
    if Citation.starts(ref):
        return conversations.expand(workspace.client, Citation.parse(ref))
    ref = ref.strip()
    catch_up(workspace)
    try:
        memory = workspace.client.memory(ref.strip("[]"))
    except (NotFound, Invalid):
        if not workspace.root or re.fullmatch(r"\[?m_[a-z0-9]+\]?|[0-9a-fA-F]{7,64}|", ref):
            raise
        why = explain(workspace, ref)
        return why, checked.Labels(workspace).added_to(why.text)
    note_opened(workspace.client, memory)
    return memory, "\n".join([*_preface(workspace, memory, ref), render.whole(memory)])


def _preface(workspace: Workspace, memory: Memory, ref: str) -> list[str]:
    """How the memory stands here and, if `ref` is a squashed commit, the other memories that it leads to."""
    lines = []
    with suppress(GitError):
        lines += [
            f"In this checkout: {standing}" for standing in checked.label(workspace, [memory.id]).values()
        ]
        if workspace.root and memory.sha and ref != memory.id and (sha := find_commit(workspace.root, ref)):
            others = (trail.memory for trail in calls.trails(workspace.client, [sha], reasoned=True))
            lines += [
                f"Also in it: {render.entry(other, other.body)}" for other in others if other.id != memory.id
            ]
    return lines


def paged(text: str, page: int, page_bytes: int = PAGE_BYTES) -> str:
    """One page of a text, saying how to get the next."""
    pages, rest = [], text.encode()
    while rest:
        pages.append(rest[:page_bytes].decode(errors="ignore"))
        rest = rest[len(pages[-1].encode()) :]
    if not 1 <= page <= len(pages):
        raise Invalid(f"There is no page {page}. Ask for one from 1 to {len(pages)}.")
    more = f"\n[Page {page} of {len(pages)}. For more, ask again with page={page + 1}.]"
    return pages[page - 1] + more * (page < len(pages))
