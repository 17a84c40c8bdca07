"""What a running daemon holds. Nothing here is the only copy of anything."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from redis.asyncio import Redis

from cortex_memory.daemon.models.encoder import Encoder
from cortex_memory.daemon.models.rerankers import Reranker
from cortex_memory.daemon.postgres.pool import Pool
from cortex_memory.home.settings import Settings


class Traffic:
    """`with traffic:` around each search."""

    def __init__(self) -> None:
        self._running = 0
        self._quiet = asyncio.Event()
        self._quiet.set()

    def __enter__(self) -> None:
        self._running += 1
        self._quiet.clear()

    def __exit__(self, *_: object) -> None:
        self._running -= 1
        if not self._running:
            self._quiet.set()

    async def lull(self, at_most: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(at_most):
                await self._quiet.wait()


@dataclass(frozen=True, eq=False)
class Services:
    settings: Settings
    token: str
    pool: Pool
    redis: Redis | None
    encoder: Encoder | None
    reranker: Reranker | None
    searches: Traffic = field(default_factory=Traffic)
    # By kind of job: set to spare its worker the wait for the next poll.
    wake: defaultdict[str, asyncio.Event] = field(default_factory=lambda: defaultdict(asyncio.Event))
