"""Where things go in the treemap and the graph. squarify and NetworkX do the geometry."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import squarify

from cortex_memory.protocol.trails import FileCoverage

if TYPE_CHECKING:
    import networkx

WIDTH, HEIGHT = 1120, 620
T = TypeVar("T")


@dataclass(frozen=True)
class Box(Generic[T]):
    holds: T
    x: float
    y: float
    width: float
    height: float


# The treemap

_HEADING = 22  # the height of a folder's name


@dataclass(frozen=True)
class Treemap:
    width: int
    height: int
    folders: list[tuple[Box[str], list[Box[FileCoverage]]]]


def treemap(files: Sequence[FileCoverage], under: str, width: int, height: int) -> Treemap:
    """`files`, which come most changed first, grouped by the folders directly below `under`."""
    by_folder: dict[str, list[FileCoverage]] = defaultdict(list)
    for file in files:
        name, slash, _ = file.path.removeprefix(f"{under}/").partition("/")
        folder = f"{under}/{name}".removeprefix("/") if slash else under
        by_folder[folder].append(file)
    sizes = {folder: sum(file.changes for file in inside) for folder, inside in by_folder.items()}
    largest_first = sorted(sizes.items(), key=lambda pair: -pair[1])

    folders = []
    for box in _tiles(largest_first, Box(None, 0, 0, width, height)):
        tiles = []
        if box.height > 1.5 * _HEADING and box.width > 8:  # a smaller folder has to be opened
            room = Box(None, box.x + 2, box.y + _HEADING, box.width - 4, box.height - _HEADING - 2)
            tiles = list(_tiles([(file, file.changes) for file in by_folder[box.holds]], room))
        folders.append((box, tiles))
    return Treemap(width, height, folders)


def _tiles(sized: Sequence[tuple[T, int]], room: Box[None]) -> Iterator[Box[T]]:
    if not sized:
        return
    areas = squarify.normalize_sizes([size for _, size in sized], room.width, room.height)
    found = squarify.squarify(areas, room.x, room.y, room.width, room.height)
    for (thing, _), tile in zip(sized, found, strict=True):
        yield Box(thing, *(round(tile[name], 1) for name in ("x", "y", "dx", "dy")))


# The graph

_ROW = 54
_NODE = (236, 46)
_LABEL = (132, 46)
_PITCH = 216  # from the middle of a column of nodes to that of its labels
_MARGIN = 12


@dataclass(frozen=True)
class Node:
    route: str  # the view that it opens
    title: str
    kind: str
    ended: str = ""  # why it no longer holds, if it does not


@dataclass(frozen=True)
class Edge:
    """It reads `source label target`."""

    source: Node
    label: str
    target: Node
    ended: str = ""
    has_direction: bool = True


@dataclass(frozen=True)
class Line:
    edge: Edge
    label: Box[Edge]
    # In SVG's notation. The arrowhead is beside the label: at a node, those of all its lines would be one.
    to_arrow: str
    from_arrow: str


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    nodes: list[Box[Node]]
    lines: list[Line]


def graph(centre: Node, edges: Sequence[Edge]) -> Drawing:
    """Layers by distance from `centre`. Each label is laid out as a node too, so nothing covers another."""
    import networkx  # slow to load, and only this view needs it

    layers = _layers(centre, edges)
    network: networkx.Graph[Hashable] = networkx.Graph()
    network.add_nodes_from(thing for layer in layers.values() for thing in layer)
    places = networkx.multipartite_layout(network, dict(sorted(layers.items())))

    # NetworkX gives a grid with even steps, at a scale of its own.
    columns, rows = len(layers), max(map(len, layers.values()))
    xs = _stretched({thing: place[0] for thing, place in places.items()}, (columns - 1) * _PITCH)
    ys = _stretched({thing: place[1] for thing, place in places.items()}, (rows - 1) * _ROW)

    def box(thing: T, key: Node | Edge, size: tuple[int, int]) -> Box[T]:
        x = _MARGIN + xs[key] + (_NODE[0] - size[0]) / 2
        return Box(thing, x, _MARGIN + ys[key], *size)

    nodes = {node: box(node, node, _NODE) for node in places if isinstance(node, Node)}
    lines = []
    for edge in edges:
        label = box(edge, edge, _LABEL)
        lines.append(Line(edge, label, *_through(nodes[edge.source], label, nodes[edge.target])))
    width = (columns - 1) * _PITCH + _NODE[0] + 2 * _MARGIN
    height = (rows - 1) * _ROW + _NODE[1] + 2 * _MARGIN
    return Drawing(width, height, [nodes.pop(centre), *nodes.values()], lines)


def _layers(centre: Node, edges: Sequence[Edge]) -> dict[int, list[Hashable]]:
    """Nodes in the even layers, and in the odd ones the labels of the edges that lead out to them.

    Blanks keep each node level with its first label, and with the first node beyond it. So lines stay short.
    """
    import networkx

    network: networkx.Graph[Node] = networkx.Graph([(edge.source, edge.target) for edge in edges])
    tree = networkx.bfs_tree(network, centre)
    distance = networkx.single_source_shortest_path_length(tree, centre)
    side = _sides(network, centre, edges) if max(distance.values()) == 1 else defaultdict(lambda: 1)
    labels: dict[Node, list[Edge]] = defaultdict(list)
    for edge in sorted(edges, key=lambda edge: distance[edge.source] == distance[edge.target]):
        labels[max(edge.source, edge.target, key=distance.__getitem__)].append(edge)

    layers: dict[int, list[Hashable]] = defaultdict(list, {0: [centre]})

    def level(numbers: Collection[int]) -> None:
        rows = max(len(layers[number]) for number in numbers)
        for number in numbers:
            layers[number] += [object() for _ in range(rows - len(layers[number]))]

    for node in networkx.dfs_preorder_nodes(tree, centre):
        if node != centre:
            own = 2 * distance[node]
            level([side[node] * number for number in range(own - 1, 2 * max(distance.values()) + 1)])
            layers[side[node] * (own - 1)] += labels[node]
            layers[side[node] * own].append(node)
    level(list(layers))
    return layers


def _sides(network: "networkx.Graph[Node]", centre: Node, edges: Sequence[Edge]) -> dict[Node, int]:
    """With only near neighbours there is room on both sides: -1 is left. Linked ones stay together."""
    import networkx

    sources = {edge.source for edge in edges if edge.target == centre}
    groups = networkx.connected_components(network.subgraph(set(network) - {centre}))
    side, counts = {centre: 1}, {-1: 0, 1: 0}
    for group in sorted(groups, key=lambda group: min(node.route for node in group)):
        chosen = -1 if group & sources else 1  # so that arrows point to the right
        if counts[chosen] > counts[-chosen] + 5:
            chosen = -chosen
        counts[chosen] += len(group)
        side |= dict.fromkeys(group, chosen)
    return side


def _stretched(values: dict[T, float], length: float) -> dict[T, float]:
    low, high = min(values.values()), max(values.values())
    return {key: round((value - low) / ((high - low) or 1) * length) for key, value in values.items()}


def _through(source: Box[Node], label: Box[Edge], target: Box[Node]) -> tuple[str, str]:
    start, enter = _facing(source, label), _facing(label, source)
    leave, end = _facing(label, target), _facing(target, label)
    across = f"H{leave[0]}"
    if enter == leave:  # both ends are in one layer, so the line makes a hairpin round its label
        far = 2 * label.x + label.width - enter[0]
        enter, leave = (enter[0], enter[1] - 13), (leave[0], leave[1] + 13)
        across = f"H{far} V{leave[1]} H{leave[0]}"
    to_arrow = f"M{start[0]},{start[1]} {_curve(start, enter)} {across}"
    return to_arrow, f"M{leave[0]},{leave[1]} {_curve(leave, end)}"


def _facing(box: Box[Node] | Box[Edge], other: Box[Node] | Box[Edge]) -> tuple[float, float]:
    """The middle of the side of `box` that is nearer to `other`."""
    return (box.x + box.width if other.x > box.x else box.x), box.y + box.height / 2


def _curve(start: tuple[float, float], end: tuple[float, float]) -> str:
    middle = (start[0] + end[0]) / 2
    return f"C{middle},{start[1]} {middle},{end[1]} {end[0]},{end[1]}"
