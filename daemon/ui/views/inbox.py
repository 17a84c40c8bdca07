"""The inbox: all that waits for a person, and what they chose lately."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.access import Reader
from cortex_memory.daemon.api.routes.curation import list_conflicts
from cortex_memory.daemon.api.routes.facts import list_merges
from cortex_memory.daemon.api.routes.memories import list_items
from cortex_memory.daemon.features.inbox import choices
from cortex_memory.daemon.features.sharing import offers
from cortex_memory.daemon.store import names, read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.text.spelling import spelling
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.search import Listing

router = APIRouter()
ROWS = 30  # of each sort; others move up as these are settled
FACTS_SHOWN = 3


@router.get("/inbox")
async def inbox(visit: Visiting) -> HTMLResponse:
    reader = visit.reader
    db, project_id = reader.db, reader.project.id
    merges = [merge for merge in (await list_merges(reader)).merges if merge.status == "proposed"]
    facts = {}
    for merge in merges[:ROWS]:
        for name in (merge.first, merge.second):
            facts[name] = await _facts_about(reader, name)
    return visit.page(
        "inbox",
        "Inbox",
        conflicts=await list_conflicts(reader, None, ROWS),
        offers=await offers.waiting(db, project_id, ROWS),
        proposals=(await list_items(reader, Listing(status="proposed", limit=ROWS))).memories,
        proposal_count=await read.count(db, project_id, Filter(statuses=["proposed"], live=False)),
        merges=merges[:ROWS],
        merge_count=len(merges),
        facts=facts,
        choices=await choices(db, project_id),
    )


async def _facts_about(reader: Reader, name: str) -> list[Memory]:
    """Two names alone do not tell whether they are one thing. What is said of each does."""
    ids = await names.about(reader.db, reader.project.id, [spelling(name)])
    return await read.find(reader.db, reader.project.id, Filter(ids=ids), limit=FACTS_SHOWN)
