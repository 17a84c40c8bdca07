"""Writing a decision, a gotcha or a rule, and saying which earlier ones it replaces."""

import secrets
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from cortex_memory.daemon.api.routes.memories import get_item
from cortex_memory.daemon.features import survey
from cortex_memory.daemon.features.browsing import KnownPaths
from cortex_memory.daemon.features.upkeep import rivals
from cortex_memory.daemon.store import read
from cortex_memory.daemon.ui.pages import Visit, Visiting
from cortex_memory.protocol import places
from cortex_memory.protocol.drafts import AnchorIn
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Rival
from cortex_memory.protocol.wire import Name

router = APIRouter()


@router.get("/write")
async def form(visit: Visiting, kind: Literal["decision", "gotcha", "rule"] = "decision") -> HTMLResponse:
    scope = visit.reader.caller.scope
    author = scope.name if scope else None  # the daemon's own token is nobody in particular
    return visit.page("write", f"New {kind}", kind=kind, author=author, request_id=secrets.token_hex(16))


@dataclass
class PathsMeant:
    paths: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    anchors: list[AnchorIn] = field(default_factory=list)


@router.get("/write/paths")
async def paths_meant(visit: Visiting, path: Annotated[list[Name], Query(max_length=100)]) -> PathsMeant:
    """A form asks before it saves: a memory on a path that no file has would never be shown to an agent."""
    db, project_id = visit.reader.db, visit.reader.project.id
    known = await KnownPaths.load(db, project_id)
    surveyed, today = await survey.last(db, project_id), await survey.versions(db, project_id)
    meant = PathsMeant()
    for place in path:
        file, spot = places.split(place.strip())
        guess = known.guess(file)
        meant.paths.append(f"{guess.value}:{spot}" if spot else guess.value)
        if guess.near:
            meant.doubts.append(f"There is no {file} in the history. Did you mean {' or '.join(guess.near)}?")
        elif not guess.meant:
            meant.doubts.append(f"There is no {file} in the history.")
        elif surveyed and guess.meant in today:
            # The daemon has no code to fingerprint. It names the version, and any checkout reads that in git.
            meant.anchors.append(
                AnchorIn(type="path", value=guess.meant, detail=f"{surveyed.head}:{guess.meant}")
            )
    return meant


@router.get("/write/{id}")
async def what_it_replaces(visit: Visiting, id: str) -> Response:
    """The step after saving. It is skipped if nothing is like the new memory."""
    services, project = visit.reader.services, visit.reader.project
    memory = await get_item(visit.reader, id)
    candidates = await _items(visit, await rivals.may_replace(services, project.id, memory))
    rejected = await _items(visit, await rivals.rejected_before(services, project.id, memory))
    if not candidates and not rejected:
        return RedirectResponse(f"/ui/{project.name}/memories/{memory.id}", 303)
    title = "Does this replace one?" if candidates else "This was turned down before"
    return visit.page("replaces", title, "write", m=memory, candidates=candidates, rejected=rejected)


async def _items(visit: Visit, named: list[Rival]) -> list[Item]:
    db, project_id = visit.reader.db, visit.reader.project.id
    return await read.items(db, project_id, await read.by_ids(db, project_id, [each.id for each in named]))
