"""What `recall` and `cortex show` expand."""

from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.limits import KB
from cortex_memory.protocol.wire import Reply

PAGE_BYTES = 12 * KB


def expand(workspace: Workspace, ref: str) -> tuple[Reply, str]:
    """What stands behind a reference: as the daemon gave it, and as text."""
    memory = workspace.client.memory(ref.strip().strip("[]"))
    return memory, render.whole(memory)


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
