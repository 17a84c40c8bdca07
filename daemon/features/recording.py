"""One deliberate write, and what its writer should hear about it."""

import asyncio

from cortex_memory.daemon.features.upkeep import rivals
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.save import save
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import writing
from cortex_memory.protocol.drafts import AnyDraft
from cortex_memory.protocol.memories import Memory, Rival
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.wire import masked_fields


async def record(services: Services, project: str, actor: str, draft: AnyDraft) -> Memory:
    async with writing(services, project, actor) as write:
        memory = await save(write, draft)
        if memory.kind == "decision":  # otherwise it would wait until an import's vectors are all made
            write.jobs.add("compare")
    db, project_id = services.pool, write.project.id
    ended = [e["memory_id"] for e in write.events if e["action"] == "ended" and e["memory_id"] != memory.id]
    ends = [
        Rival(id=fact.id, title=one_line(fact.title)) for fact in await read.by_ids(db, project_id, ended)
    ]
    may_replace, rejected = await asyncio.gather(  # together, so that a slow embedder is waited for once
        rivals.may_replace(services, project_id, memory), rivals.rejected_before(services, project_id, memory)
    )
    named = {
        "may_replace": may_replace,
        "rejected_before": rejected,
        "ends": ends,
        "masked": masked_fields(vars(draft)),
    }
    return memory.model_copy(update={name: found or None for name, found in named.items()})
