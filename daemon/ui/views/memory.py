"""One memory."""

from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.conversations import get_session
from cortex_memory.daemon.api.routes.curation import neighbourhood
from cortex_memory.daemon.api.routes.memories import get_item, get_revisions
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.curation import Neighbourhood, editable
from cortex_memory.protocol.errors import NotFound

router = APIRouter()


@router.get("/memories/{id}")
async def memory_page(visit: Visiting, id: str) -> HTMLResponse:
    memory, conversation = await get_item(visit.reader, id), None
    around = await neighbourhood(visit.reader, memory.id, 1, 50)
    others = {other.id: other for other in around.memories}
    links = [
        (label, others[target]) if source == memory.id else (f"{label} this", others[source])
        for source, target, label in _edges(around)
        if memory.id in (source, target)
    ]
    if memory.session:
        with suppress(NotFound):  # storing conversations is opt-in
            conversation = await get_session(visit.reader, memory.session, 600)
    return visit.page(
        "memory",
        memory.title,
        m=memory,
        links=links,
        fields={name: value for name, value in editable(memory).items() if isinstance(value, str | list)},
        revisions=(await get_revisions(visit.reader, memory.id)).revisions[:20],
        conversation=conversation,
    )


def _edges(around: Neighbourhood) -> list[tuple[str, str, str]]:
    """Links, and replacements, which read as `new replaces old`."""
    known = {memory.id for memory in around.memories}
    replaced = [
        (m.superseded_by, m.id, "replaces")
        for m in around.memories
        if m.superseded_by and m.superseded_by in known
    ]
    return [*replaced, *((link.source, link.target, link.type) for link in around.links)]
