"""The graph around a memory or an entity."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.curation import neighbourhood
from cortex_memory.daemon.api.routes.facts import TimelineOf, get_timeline
from cortex_memory.daemon.store import names, read
from cortex_memory.daemon.ui import charts
from cortex_memory.daemon.ui.charts import Edge, Node
from cortex_memory.daemon.ui.pages import Visit, Visiting
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import NOT_IN_FORCE
from cortex_memory.protocol.render.items import marks

router = APIRouter()
MOST_NODES = 40
MOST_EDGES = 60
MOST_FILES = 6
LOOKED_AT = 500  # neighbours. Those that are not drawn are listed
_WITHOUT_DIRECTION = ("relates", "contradicts")


@router.get("/graph/{id}")
async def memory_graph(visit: Visiting, id: str) -> HTMLResponse:
    around = await neighbourhood(visit.reader, id, 2, LOOKED_AT)
    memory = around.memories[0]
    nodes = {}
    for each in around.memories:
        kind = each.category if each.category not in (None, "note") else each.kind
        nodes[each.id] = Node(f"graph/{quote(each.id)}", each.title, kind or "", _ended(each, visit.zone))
    centre = nodes[memory.id]

    edges = []
    for old in around.memories:
        if old.superseded_by and old.superseded_by in nodes:
            edges.append(Edge(nodes[old.superseded_by], "replaces", nodes[old.id]))
    for link in around.links:
        label = "relates to" if link.type == "relates" else link.type.replace("_", " ")
        has_direction = link.type not in _WITHOUT_DIRECTION
        edges.append(Edge(nodes[link.source], label, nodes[link.target], has_direction=has_direction))
    edges += [Edge(centre, "is about", _entity(name)) for name in (memory.subject, memory.object) if name]
    for path in memory.paths[:MOST_FILES]:
        edges.append(Edge(centre, "touches", Node(f"files?{urlencode({'path': path})}", path, "file")))
    more_files = len(memory.paths[MOST_FILES:])
    return _page(visit, centre, edges, memory=memory, more_files=more_files, has_more=around.more)


@router.get("/graph")
async def entity_graph(visit: Visiting) -> HTMLResponse:
    db, project_id = visit.reader.db, visit.reader.project.id
    timeline = await get_timeline(visit.reader, visit.request(TimelineOf, "entity", limit=LOOKED_AT))
    newest_first = await read.items(db, project_id, timeline.memories[::-1])
    facts = [fact for fact in newest_first if fact.subject and fact.object]
    # An entity is one node, however a fact spells it and whatever it was merged with.
    spelt = [timeline.entity, *(name or "" for fact in facts for name in (fact.subject, fact.object))]
    groups = await names.resolve(db, project_id, spelt)
    nodes: dict[tuple[str, ...], Node] = {}
    for name in spelt:
        nodes.setdefault(groups[name], _entity(name))

    edges = []
    for fact in facts:
        source, target = nodes[groups[fact.subject or ""]], nodes[groups[fact.object or ""]]
        label = (fact.predicate or "").replace("_", " ")
        # "Ann no longer owns billing" adds nothing to the fact that it has ended, if that is there.
        is_told = fact.ended and any(
            (other.predicate, other.object, other.ended) == (fact.predicate, fact.object, False)
            for other in facts
        )
        if not is_told:
            edges.append(Edge(source, label, target, _ended(fact, visit.zone)))
    centre = nodes[groups[timeline.entity]]
    return _page(visit, centre, edges, facts=newest_first, has_more=timeline.more)


def _entity(name: str) -> Node:
    return Node(f"graph?{urlencode({'entity': name})}", name, "entity")


def _ended(item: Item, zone: tzinfo) -> str:
    """Why a memory must not be taken as true today. Empty if it may."""
    if item.ended:
        return f"ended {item.at.astimezone(zone):%d %b %Y}"
    if item.kind == "fact" and item.retired and item.valid_to:
        return f"until {item.valid_to.astimezone(zone):%d %b %Y}"
    if item.retired or item.status in NOT_IN_FORCE:
        return item.status
    return ", ".join(mark.name for mark in marks(item) if mark.name != "overdue")


def _page(visit: Visit, centre: Node, edges: Sequence[Edge], **values: Any) -> HTMLResponse:
    drawn, left_out = _choose(centre, list(dict.fromkeys(edges)))
    drawing = charts.graph(centre, drawn) if drawn else None
    return visit.page("graph", centre.title, drawing=drawing, left_out=left_out, centre=centre, **values)


def _choose(centre: Node, edges: Sequence[Edge]) -> tuple[list[Edge], list[Edge]]:
    """Those to draw, and the rest. The centre's own come first, and what holds before what has ended."""
    nodes, near = {centre}, {centre}
    drawn: list[Edge] = []
    left_out = []
    for edge in sorted(edges, key=lambda edge: (centre not in (edge.source, edge.target), bool(edge.ended))):
        ends = {edge.source, edge.target}
        fits = len(nodes | ends) <= MOST_NODES and len(drawn) < MOST_EDGES
        # Nothing is drawn more than two steps out, and no loop.
        if fits and len(ends) == 2 and (ends & near or ends <= nodes):
            nodes |= ends
            if centre in ends:
                near |= ends
            drawn.append(edge)
        else:
            left_out.append(edge)
    return drawn, left_out
