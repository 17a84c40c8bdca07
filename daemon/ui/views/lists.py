"""The views that list memories: activity and the decision log."""

from collections import defaultdict
from datetime import date
from typing import get_args

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.following import list_claims
from cortex_memory.daemon.api.routes.memories import list_items
from cortex_memory.daemon.features import browsing, survey
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.ui.filters import read_filters
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Kind, branches_meant
from cortex_memory.protocol.search import Listing
from cortex_memory.protocol.trails import Claim

router = APIRouter()
PAGE = 40


@router.get("/activity")
async def activity(visit: Visiting) -> HTMLResponse:
    ask = visit.request(Listing, "status", "before", kind=visit.several("kind"))
    filters = await read_filters(visit)
    kinds = ask.kind or list(get_args(Kind))
    if not ask.kind and not ask.status:
        kinds.remove("episode")  # each prompt of a stored conversation is one: they would bury the rest
    branch = filters.value("branch")
    which = Filter(
        kinds=kinds,
        live=None if ask.status else True,
        statuses=[ask.status] if ask.status else None,
        agent=filters.value("agent"),
        branches=branches_meant(branch) if branch else None,
    )
    page = await browsing.activity(visit.reader.db, visit.reader.project.id, which, ask.before or None, PAGE)
    await survey.label(visit.reader.db, visit.reader.project.id, page.memories)

    days: dict[date, list[Item]] = defaultdict(list)
    for item in page.memories:
        days[browsing.active_at(item).astimezone(visit.zone).date()].append(item)
    holders: dict[str, list[Claim]] = defaultdict(list)
    for claim in (await list_claims(visit.reader)).claims:
        holders[claim.holder].append(claim)
    return visit.page("activity", "Activity", page=page, days=days, filters=filters, holders=holders.values())


@router.get("/decisions")
async def decisions(visit: Visiting) -> HTMLResponse:
    page = await list_items(visit.reader, visit.request(Listing, "before", kind=["decision"], history=True))
    await survey.label(visit.reader.db, visit.reader.project.id, page.memories)
    return visit.page("decisions", "Decision log", page=page)
