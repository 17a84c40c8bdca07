"""The map of today's code, and a file's page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from cortex_memory.daemon.api.routes.search import context
from cortex_memory.daemon.briefing.sections import OTHERS
from cortex_memory.daemon.features import coverage, survey
from cortex_memory.daemon.features.browsing import KnownPaths
from cortex_memory.daemon.features.files import Files
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.ui import charts
from cortex_memory.daemon.ui.pages import Visit, Visiting
from cortex_memory.protocol import places
from cortex_memory.protocol.items import Entry, Item
from cortex_memory.protocol.search import ContextIn
from cortex_memory.protocol.survey import Due
from cortex_memory.protocol.trails import CoverageIn

router = APIRouter()
PAGE_BUDGET = 20_000  # tokens: a page has room for what an agent would have to ask for
COUNTED = 2000  # files, for the tables and the path field
TILES, PHONE_TILES = 180, 30
TABLE_ROWS = 10
HISTORY_ROWS = 30


@router.get("/map")
async def code_map(visit: Visiting) -> HTMLResponse:
    db, project_id = visit.reader.db, visit.reader.project.id
    ask = visit.request(CoverageIn, "under", limit=COUNTED)
    found, under = await coverage.coverage(db, project_id, ask), ask.under.strip("/")
    blind = [file for file in found.files if file.reasons < file.changes]
    blind.sort(key=lambda file: file.reasons - file.changes)
    guarded = [file for file in found.files if file.fixes]
    guarded.sort(key=lambda file: -file.fixes)
    return visit.page(
        "map",
        "Map of the code",
        under=under,
        files=found.files,
        total=len(found.files) + found.more,
        wide=charts.treemap(found.files[:TILES], under, charts.WIDTH, charts.HEIGHT),
        narrow=charts.treemap(found.files[:PHONE_TILES], under, 360, 560),
        blind=blind[:TABLE_ROWS],
        guarded=guarded[:TABLE_ROWS],
        rules=await coverage.rules(db, project_id),
        survey=await survey.last(db, project_id),
        unsurveyed=_count(await survey.due(db, project_id)),
    )


def _count(due: Due) -> int:
    return len(due.written) + len(due.documents) + len(due.commits)


@dataclass(frozen=True)
class Placed:
    item: Item
    at: survey.Surveyed


@router.get("/files")
async def file_page(visit: Visiting) -> Response:
    db, project_id = visit.reader.db, visit.reader.project.id
    path = visit.asked.get("path", "").strip().removeprefix("./").strip("/")
    request = visit.request(ContextIn, paths=[path] if path else [], budget=PAGE_BUDGET)
    briefing = await context(visit.reader, request)
    if not path:
        return visit.page("files", "The project", "map", sections=_sections(briefing.items))

    renamed = await coverage.renames(db, project_id)
    today = await coverage.todays_files(db, project_id, renamed)
    is_folder = any(file.startswith(f"{path}/") for file in today)
    exists = path in today or is_folder
    moved_to = [] if exists else [name for name in renamed.later(path) if name in today]
    meant = []
    if not exists and not await coverage.is_recorded(db, project_id, path):
        typed = places.split(path)[0]  # `core.py:120` names the file too
        guess = KnownPaths(every=set(), latest=set(today)).guess(typed)
        if guess.meant:
            return RedirectResponse(
                f"/ui/{visit.reader.project.name}/files?{urlencode({'path': guess.meant})}"
            )
        meant = guess.near

    files = await Files.find(db, project_id, [path])
    surveyed = await survey.in_file(db, project_id, files.ids, path)
    entries = [_labelled(entry, surveyed) for entry in briefing.items]
    placed = await _by_line(visit, surveyed, entries)
    shown = {each.item.id for each in placed}
    entries = [entry for entry in entries if entry.id not in shown]
    shown.update(entry.id for entry in entries if entry.id)

    earlier = renamed.earlier(path)
    rules = await coverage.rules(db, project_id)
    others = Filter(ids=set(files.ids) - shown, live=True, older_than=visit.asked.get("before"))
    rest = await read.find(db, project_id, others, limit=HISTORY_ROWS + 1)
    return visit.page(
        "files",
        path,
        "map",
        path=path,
        is_folder=is_folder,
        exists=exists,
        moved_to=moved_to,
        meant=meant,
        earlier=earlier,
        rules=[rule for rule in rules if not rule.paths or coverage.binds(rule, path, earlier)],
        sections=_sections(entries),
        symbols=[(name, list(group)) for name, group in groupby(placed, lambda each: each.at.symbol)],
        fixes=sum(each.at.guarded for each in placed),
        history=[_labelled(item, surveyed) for item in await read.items(db, project_id, rest[:HISTORY_ROWS])],
        next=rest[HISTORY_ROWS - 1].id if rest[HISTORY_ROWS:] else None,
        authors=await coverage.authors(db, project_id, files.ids),
        survey=await survey.last(db, project_id),
        unsurveyed=_count(await survey.due(db, project_id, files.ids)),
    )


def _labelled(entry: Entry, surveyed: dict[str, survey.Surveyed]) -> Entry:
    if entry.id and entry.id in surveyed:
        return entry.model_copy(update=surveyed[entry.id].marks())
    return entry


async def _by_line(
    visit: Visit, surveyed: dict[str, survey.Surveyed], briefed: Sequence[Entry]
) -> list[Placed]:
    """A memory that the briefing has is shown as there, with the point that it is listed for."""
    db, project_id = visit.reader.db, visit.reader.project.id
    with_lines = Filter(ids=[id for id, at in surveyed.items() if at.first], live=True)
    as_briefed = {entry.id: entry for entry in briefed if isinstance(entry, Item)}
    placed = []
    for item in await read.items(db, project_id, await read.find(db, project_id, with_lines)):
        at = surveyed[item.id]
        placed.append(Placed(as_briefed.get(item.id) or item.model_copy(update=at.marks()), at))
    return sorted(placed, key=lambda each: each.at.first or 0)


def _sections(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    sections: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        # The reader may be any of those who are at work.
        title = "Being worked on" if entry.section == OTHERS else entry.section or ""
        if entry.id or all(entry.title != other.title for other in sections[title]):
            sections[title].append(entry)
    return sections
