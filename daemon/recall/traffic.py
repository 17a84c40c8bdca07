"""Lets background work wait for the searches in progress."""

import asyncio
from contextlib import suppress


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
