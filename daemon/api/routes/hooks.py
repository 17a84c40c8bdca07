"""The one request that an agent client's hook makes."""

from fastapi import Request

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.briefing.sections import Ask
from cortex_memory.daemon.conversations import injections
from cortex_memory.protocol.hooks import HookIn, HookOut
from cortex_memory.protocol.memories import PERSONAL

router = project_router("conversations")


@router.post("/hooks", include_in_schema=False)
async def answer_hook(request: Request, reader: Reading, writer: Writing, hook: HookIn) -> HookOut:
    ask = Ask(reader.services, reader.project, injections.question(hook), reader.caller.may_read(PERSONAL))
    offer = await injections.gather(ask, hook)
    async with writer.begin() as write:
        await injections.note(write, hook)
        if await request.is_disconnected():  # the hook gave up, so its agent would never see the text
            return HookOut()
        return HookOut(text=await injections.inject(write, hook, offer))
