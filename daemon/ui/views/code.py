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
from cortex_memory.daemon.features.browsing import Guess, KnownPaths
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


@dataclass(frozen=True)
class Whereabouts:
    """What has become of a path."""

    exists: bool = False
    is_folder: bool = False
    moved_to: Sequence[str] = ()
    guess: Guess | None = None  # if no file ever had that path


@router.get("/files")
async def file_page(visit: Visiting) -> Response:
    db, project_id = visit.reader.db, visit.reader.project.id
    here = f"/ui/{visit.reader.project.name}"
    path = visit.asked.get("path", "").strip().removeprefix("./").strip("/")
    if not path:
        return RedirectResponse(f"{here}/map")
    request = visit.request(ContextIn, paths=[path], budget=PAGE_BUDGET)
    renamed = await coverage.renames(db, project_id)
    found = await _whereabouts(visit, path, renamed)
    if found.guess and found.guess.meant:
        return RedirectResponse(f"{here}/files?{urlencode({'path': found.guess.meant})}")

    # Each memory stands once: by its lines if it has any, or else in the briefing, or else in the history.
    ids = set((await Files.find(db, project_id, [path])).ids)
    briefing = (await context(visit.reader, request)).items
    placed = await _by_line(visit, path, ids, briefing)
    unplaced = ids - {each.item.id for each in placed}
    about_it: list[Entry] = []
    about_the_project = []
    for entry in briefing:
        if not isinstance(entry, Item):
            about_it.append(entry)
        elif entry.id not in ids:
            about_the_project.append(entry)
        elif entry.id in unplaced and not _is_plain_history(entry):
            about_it.append(entry)
    briefed = [entry for entry in about_it if isinstance(entry, Item)]
    others = Filter(
        ids=unplaced - {item.id for item in briefed}, live=True, older_than=visit.asked.get("before")
    )
    rest = await read.find(db, project_id, others, limit=HISTORY_ROWS + 1)
    history = await read.items(db, project_id, rest[:HISTORY_ROWS])
    await survey.label(db, project_id, [*briefed, *(each.item for each in placed), *history])

    earlier = renamed.earlier(path)
    rules = await coverage.rules(db, project_id)
    return visit.page(
        "files",
        path,
        "map",
        path=path,
        found=found,
        earlier=earlier,
        rules=[rule for rule in rules if not rule.paths or coverage.binds(rule, path, earlier)],
        general=about_the_project,
        sections=_sections(about_it),
        symbols=[(name, list(group)) for name, group in groupby(placed, lambda each: each.at.symbol)],
        fixes=sum(each.at.guarded for each in placed),
        history=history,
        next=history[-1].id if len(rest) > HISTORY_ROWS else None,
        authors=await coverage.authors(db, project_id, list(ids)),
        survey=await survey.last(db, project_id),
        unsurveyed=_count(await survey.due(db, project_id, list(ids))),
    )


async def _whereabouts(visit: Visit, path: str, renamed: coverage.Renames) -> Whereabouts:
    db, project_id = visit.reader.db, visit.reader.project.id
    today = await coverage.todays_files(db, project_id, renamed)
    if path in today:
        return Whereabouts(exists=True)
    if any(file.startswith(f"{path}/") for file in today):
        return Whereabouts(exists=True, is_folder=True)
    if await coverage.is_recorded(db, project_id, path):
        return Whereabouts(moved_to=[name for name in renamed.later(path) if name in today])
    typed = places.split(path)[0]  # `core.py:120` names the file too
    return Whereabouts(guess=KnownPaths(every=set(), latest=set(today)).guess(typed))


def _is_plain_history(item: Item) -> bool:
    """A briefing is filled up with the newest commits. The page lists them all, further down."""
    return item.kind == "change" and item.origin == "import" and not item.point and not item.pinned


async def _by_line(visit: Visit, path: str, ids: set[str], briefing: Sequence[Entry]) -> list[Placed]:
    """A memory that the briefing has is shown as there, with the point that it is listed for."""
    db, project_id = visit.reader.db, visit.reader.project.id
    surveyed = await survey.in_file(db, project_id, list(ids), path)
    with_lines = Filter(ids=[id for id, at in surveyed.items() if at.first], live=True)
    as_briefed = {entry.id: entry for entry in briefing if isinstance(entry, Item)}
    placed = []
    for item in await read.items(db, project_id, await read.find(db, project_id, with_lines)):
        placed.append(Placed(as_briefed.get(item.id, item), surveyed[item.id]))
    return sorted(placed, key=lambda each: each.at.first or 0)


def _sections(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    sections: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        # The reader may be any of those who are at work.
        title = "Being worked on" if entry.section == OTHERS else entry.section or ""
        if entry.id or all(entry.title != other.title for other in sections[title]):
            sections[title].append(entry)
    return sections
