"""A sync's part in documents. It runs before most calls, so it loads no parser until there is work."""

from cortex_memory.client.git.checkout import is_rebasing
from cortex_memory.client.git.diffs import changed_between
from cortex_memory.client.git.main_line import find_main_line
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.trails import DOCS_AGENT


def follow_documents(
    workspace: Workspace, last_head: str, head: str, last_main: str | None, thorough: bool
) -> str | None:
    """If the project has imported documents, take in what has changed. Gives the next call's `last_main`."""
    root = workspace.require_root()
    main = find_main_line(root)
    tip = main.tip if main else None
    has_moved = (head, tip) != (last_head, last_main)  # a push or a fetch moves only the main line
    if not (thorough or has_moved) or is_rebasing(root):
        return last_main
    if workspace.client.memories(agent=DOCS_AGENT, history=True, limit=1).memories:
        from cortex_memory.client.importers.docs import follow_docs

        changed = set(changed_between(root, last_head, head))
        if tip and last_main:
            changed.update(changed_between(root, last_main, tip))
        follow_docs(workspace, None if thorough else changed)
    return tip
