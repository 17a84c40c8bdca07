"""The daemon's routes for following the code, called in parts that stay within its limits."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from cortex_memory.client.api import Cortex
from cortex_memory.protocol import limits
from cortex_memory.protocol.trails import CommitsOut, FollowIn, Move, Trail, Trails

T = TypeVar("T")


def unknown(client: Cortex, shas: Sequence[str]) -> list[str]:
    replies = (client.post("/commits/unknown", {"commits": part}, CommitsOut) for part in _parts(shas))
    return [sha for reply in replies for sha in reply.commits]


def trails(
    client: Cortex, commits: Iterable[str], marks: Iterable[str] = (), reasoned: bool = False
) -> list[Trail]:
    """The live memories that have one of these anchors, oldest first."""
    asks = [{"commits": part} for part in _parts(commits)] + [{"marks": part} for part in _parts(marks)]
    replies = (client.post("/trails", {**ask, "reasoned": reasoned}, Trails) for ask in asks)
    found = {trail.memory.id: trail for reply in replies for trail in reply.trails}
    return sorted(found.values(), key=lambda trail: (trail.memory.at, trail.memory.id))


def follow(
    client: Cortex,
    *,
    moves: Iterable[Move] = (),
    renames: Iterable[tuple[str, str]] = (),
    reverts: Iterable[tuple[str, str]] = (),
) -> None:
    storable = (pair for pair in renames if max(map(limits.size, pair)) <= limits.NAME_BYTES)
    news = [FollowIn(moves=part) for part in _parts(moves, 20)]
    news += [FollowIn(renames=part) for part in _parts(storable)]
    news += [FollowIn(reverts=part) for part in _parts(reverts)]
    for part in news:
        client.request("POST", "/follow", content=part.model_dump_json().encode())


def _parts(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))
