"""The graph around a memory or an entity."""

from urllib.parse import quote, urlencode

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.curation import neighbourhood
from cortex_memory.daemon.api.routes.facts import TimelineOf, get_timeline
from cortex_memory.daemon.ui import charts
from cortex_memory.daemon.ui.pages import Visit, Visiting
from cortex_memory.protocol.curation import Neighbourhood
from cortex_memory.protocol.memories import Memory

router = APIRouter()
NEIGHBOURS = 24


@router.get("/graph/{id}")
async def memory_graph(visit: Visiting, id: str) -> HTMLResponse:
    around = await neighbourhood(visit.reader, id, 2, NEIGHBOURS)
    nodes = {
        memory.id: charts.Node(f"graph/{quote(memory.id)}", memory.title, memory.kind)
        for memory in around.memories
    }
    centre = around.memories[0]
    edges = [(nodes[source], nodes[target], label) for source, target, label in _edges(around)]
    edges += [(nodes[centre.id], _entity(name), "about") for name in (centre.subject, centre.object) if name]
    edges += [
        (nodes[centre.id], charts.Node(f"files?{urlencode({'path': path})}", path, "file"), "touches")
        for path in centre.paths[:6]
    ]
    return _graph(visit, nodes[centre.id], edges, memory=centre)


@router.get("/graph")
async def entity_graph(visit: Visiting) -> HTMLResponse:
    timeline = await get_timeline(visit.reader, visit.request(TimelineOf, "entity", limit=100))
    names = {name.casefold() for name in (timeline.entity, *timeline.aliases)}
    centre = _entity(timeline.entity)
    edges = [
        (
            centre,
            _entity(fact.object if fact.subject.casefold() in names else fact.subject),
            fact.predicate or "",
        )
        for fact in timeline.memories[-NEIGHBOURS:]
        if fact.subject and fact.object and not fact.retired
    ]
    return _graph(visit, centre, edges, facts=timeline.memories[::-1])


def _edges(around: Neighbourhood) -> list[tuple[str, str, str]]:
    """Links, and replacements, which read as `new replaces old`."""
    known = {memory.id for memory in around.memories}
    replaced = [
        (m.superseded_by, m.id, "replaces")
        for m in around.memories
        if m.superseded_by and m.superseded_by in known
    ]
    return [*replaced, *((link.source, link.target, link.type) for link in around.links)]


def _entity(name: str) -> charts.Node:
    return charts.Node(f"graph?{urlencode({'entity': name})}", name, "fact")


def _graph(
    visit: Visit, centre: charts.Node, edges: list[charts.Edge], **values: Memory | list[Memory]
) -> HTMLResponse:
    nodes, placed = charts.graph(centre, edges)
    return visit.page("graph", centre.label, None, nodes=nodes, edges=placed, **values)
