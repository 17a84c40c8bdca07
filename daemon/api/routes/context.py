"""Briefings."""

from cortex_memory.daemon.api.access import Reading, project_router
from cortex_memory.daemon.briefing.presets import brief, for_context
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.recall import ContextIn, ContextOut

router = project_router("recall")


@router.post("/context")
async def context(reader: Reading, request: ContextIn | None = None) -> ContextOut:
    """What to know for a task or some files, within a budget. With neither, an overview."""
    request = request or ContextIn()
    ask = Ask(reader.services, reader.project, request, personal=reader.caller.may_read(PERSONAL))
    return await brief(ask, for_context(request))
