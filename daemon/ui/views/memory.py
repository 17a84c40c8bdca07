"""One memory."""

from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.conversations import get_session
from cortex_memory.daemon.api.routes.curation import neighbourhood
from cortex_memory.daemon.api.routes.memories import get_item, get_revisions
from cortex_memory.daemon.features import survey
from cortex_memory.daemon.store import validity
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.curation import Neighbourhood, editable
from cortex_memory.protocol.errors import NotFound
from cortex_memory.protocol.items import Item

router = APIRouter()
LINKS = 50
OUTLINE_TOKENS = 600


@router.get("/memories/{id}")
async def memory_page(visit: Visiting, id: str) -> HTMLResponse:
    reader = visit.reader
    memory = await get_item(reader, id)
    await survey.label(reader.db, reader.project.id, [memory])
    around = await neighbourhood(reader, memory.id, 1, LINKS)
    conversation = None
    if memory.session:
        with suppress(NotFound):  # storing conversations is opt-in
            conversation = await get_session(reader, memory.session, OUTLINE_TOKENS)
    return visit.page(
        "memory",
        memory.title,
        m=memory,
        links=_links(memory, around),
        more_links=around.more,
        successor=next((other for other in around.memories if other.id == memory.superseded_by), None),
        ended_by=await validity.ended_by(reader.db, reader.project.id, memory),
        fields=editable(memory),
        revisions=(await get_revisions(reader, memory.id)).revisions,
        conversation=conversation,
    )


def _links(memory: Item, around: Neighbourhood) -> list[tuple[str, Item]]:
    """Each neighbour, after words such as `reverts` or, the other way round, `reverts this`."""
    others = {other.id: other for other in around.memories}
    found = [("replaces", other) for other in around.memories if other.superseded_by == memory.id]
    for link in around.links:
        if link.source == memory.id and link.target in others:
            found.append((link.type, others[link.target]))
        elif link.target == memory.id and link.source in others:
            found.append((f"{link.type} this", others[link.source]))
    return found
