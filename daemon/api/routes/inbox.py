"""Taking back a choice that was made in the inbox. The web page lists the choices, with their ids."""

from cortex_memory.daemon.api.access import Writing, project_router
from cortex_memory.daemon.features import inbox
from cortex_memory.protocol.wire import Name, Request

router = project_router("curation")


class UndoIn(Request):
    choice: Name


@router.post("/inbox/undo", include_in_schema=False)
async def undo_choice(writer: Writing, ask: UndoIn) -> dict[str, str]:
    async with writer.begin() as write:
        await inbox.undo(write, ask.choice)
    return {"undone": ask.choice}
