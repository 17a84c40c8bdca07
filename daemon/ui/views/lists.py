"""The views that list memories: activity, search and the decision log."""

from collections import defaultdict
from datetime import datetime
from itertools import groupby
from typing import get_args

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.following import list_claims
from cortex_memory.daemon.api.routes.memories import list_items
from cortex_memory.daemon.api.routes.search import search_memories
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.memories import Kind
from cortex_memory.protocol.search import Listing, SearchIn
from cortex_memory.protocol.trails import Claim

router = APIRouter()


@router.get("/activity")
async def activity(visit: Visiting) -> HTMLResponse:
    # Each prompt of a stored conversation is an episode: they would bury the rest.
    kinds = visit.several("kind") or [kind for kind in get_args(Kind) if kind != "episode"]
    ask = visit.request(Listing, "agent", "branch", "before", kind=kinds, limit=40)
    page = await list_items(visit.reader, ask)
    days = [
        (day, list(rows))
        for day, rows in groupby(page.memories, lambda m: m.at.astimezone(visit.zone).date())
    ]
    holders: dict[str, list[Claim]] = defaultdict(list)
    for claim in (await list_claims(visit.reader)).claims:
        holders[claim.holder].append(claim)
    return visit.page("activity", "Activity", days=days, next=page.next, holders=holders.values())


@router.get("/search")
async def search(visit: Visiting) -> HTMLResponse:
    found = None
    if "q" in visit.asked:
        ask = visit.request(
            SearchIn,
            *("under", "branch", "agent"),
            query=visit.asked["q"],
            kinds=visit.several("kind"),
            since=visit.moment("since", "00:00"),
            until=visit.moment("until", "23:59:59.999999"),
            now=datetime.now(visit.zone),
            limit=25,
            explain=True,
        )
        found = await search_memories(visit.reader, ask)
    return visit.page("search", "Search", found=found)


@router.get("/decisions")
async def decisions(visit: Visiting) -> HTMLResponse:
    page = await list_items(visit.reader, visit.request(Listing, "before", kind=["decision"], history=True))
    return visit.page("decisions", "Decision log", page=page)
