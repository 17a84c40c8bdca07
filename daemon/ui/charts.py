"""Where things go in the treemap and the graph. squarify and NetworkX do the geometry."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import squarify

from cortex_memory.protocol.trails import FileCoverage

WIDTH, HEIGHT = 1120, 620
_HEADING = 22
_LETTER = 6.6  # the mean width of a label's letters
_MARGIN_X, _MARGIN_Y = 130, 50


@dataclass(frozen=True)
class Tile:
    path: str
    name: str
    x: float
    y: float
    width: float
    height: float
    file: FileCoverage | None = None  # None for a folder

    @property
    def label(self) -> str:
        room = int((self.width - 10) / _LETTER)
        if self.height < _HEADING or room < 4:
            return ""
        return self.name if len(self.name) <= room else f"{self.name[: room - 1]}…"

    @property
    def shade(self) -> int:
        """0 to 4, by reasons per change."""
        return min(4, 5 * self.file.reasons // self.file.changes) if self.file else 0


def treemap(files: Sequence[FileCoverage], under: str) -> list[Tile]:
    """Files, most changed first, grouped by the folders directly below `under`."""
    folders: dict[str, list[FileCoverage]] = defaultdict(list)
    for file in files:
        name, slash, _ = file.path.removeprefix(f"{under}/").partition("/")
        folders[f"{under}/{name}".removeprefix("/") if slash else under].append(file)
    ordered = sorted(folders.items(), key=lambda folder: -sum(file.changes for file in folder[1]))
    sizes = [sum(file.changes for file in inside) for _, inside in ordered]
    tiles = []
    for (folder, inside), box in zip(ordered, _boxes(sizes, 0, 0, WIDTH, HEIGHT), strict=True):
        tiles.append(outer := Tile(folder, f"{folder or '.'}/", *box))
        if outer.height > 1.5 * _HEADING and outer.width > 8:
            room = (outer.x + 2, outer.y + _HEADING, outer.width - 4, outer.height - _HEADING - 2)
            for file, inner in zip(inside, _boxes([file.changes for file in inside], *room), strict=True):
                tiles.append(Tile(file.path, file.path.rpartition("/")[2], *inner, file))
    return tiles


def _boxes(
    sizes: list[int], x: float, y: float, width: float, height: float
) -> Iterator[tuple[float, float, float, float]]:
    areas = squarify.normalize_sizes(sizes, width, height) if sizes else []
    for box in squarify.squarify(areas, x, y, width, height):
        yield round(box["x"], 1), round(box["y"], 1), round(box["dx"], 1), round(box["dy"], 1)


@dataclass(frozen=True)
class Node:
    route: str  # the view that it opens
    label: str
    kind: str
    x: float = 0
    y: float = 0


Edge = tuple[Node, Node, str]


def graph(centre: Node, edges: Sequence[Edge]) -> tuple[list[Node], list[Edge]]:
    """The nodes, `centre` first, and the edges between them, placed."""
    import networkx  # slow to load, and only this view needs it

    network: networkx.Graph[Node] = networkx.Graph()
    network.add_node(centre)
    network.add_edges_from((source, target) for source, target, _ in edges)
    places = networkx.spring_layout(network, seed=1, iterations=200)
    placed = {
        node: replace(
            node,
            x=round(WIDTH / 2 + x * (WIDTH / 2 - _MARGIN_X)),
            y=round(HEIGHT / 2 + y * (HEIGHT / 2 - _MARGIN_Y)),
        )
        for node, (x, y) in places.items()
    }
    return list(placed.values()), [(placed[source], placed[target], label) for source, target, label in edges]
