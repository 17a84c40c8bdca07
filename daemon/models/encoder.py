"""An embedder made safe to depend on: probed in the background, its failures bounded and named."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortex_memory.daemon.models.embedders import Embedder, TextRefused
from cortex_memory.daemon.models.onnx import ModelDown

Floats = NDArray[np.floating[Any]]

MOST_DIMENSIONS = 16_000  # pgvector's limit
QUERY_CHARS = 1000
QUERY_SECONDS = 5
LOAD_GRACE_SECONDS = 4
"""A cached model loads within this, so the first search after a start waits for it."""
RETRY_SECONDS = 5
SHORTEST_CHARS = 200  # a refused text is halved until it is this short

_PREFIXES = {"nomic-embed": ("search_query: ", "search_document: "), "e5-": ("query: ", "passage: ")}
_UNRELATED = [
    "The ferry leaves the harbour at dawn.",
    "Fix a race in the connection pool",
    "Who won the chess tournament?",
    "Add two spoons of sugar and stir.",
    "quarterly tax filing deadline",
]


@dataclass(frozen=True)
class Space:
    """Vectors are comparable only within one."""

    name: str
    dimensions: int
    floor: float
    """The cosine of unrelated texts: near 0 for some models, 0.7 for others."""

    @property
    def id(self) -> str:
        return f"{self.name}/{self.dimensions}"


class Encoder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.name = embedder.name
        self.resized = asyncio.Event()
        """Set when the model behind the name turns out to be another: every vector is then stale."""
        self.loaded: Space | None = None
        self._prefixes = next((pair for key, pair in _PREFIXES.items() if key in embedder.name), ("", ""))
        self._probing: asyncio.Task[Space | ModelDown] | None = None
        self._probed_at = self._made_at = time.monotonic()

    def probe(self) -> "asyncio.Task[Space | ModelDown]":
        """Starts loading the model, unless it is loaded, is loading or has only just failed to."""
        task = self._probing
        failed = task is not None and task.done() and isinstance(task.result(), ModelDown)
        if task is None or (failed and time.monotonic() - self._probed_at > RETRY_SECONDS):
            task = self._probing = asyncio.create_task(self._probe())
            self._probed_at = time.monotonic()
        return task

    async def space(self) -> Space:
        outcome = await asyncio.shield(self.probe())
        if isinstance(outcome, ModelDown):
            raise ModelDown(str(outcome))
        return outcome

    async def space_now(self) -> Space:
        """Never waits long: a search would rather go on by keyword."""
        if not (probing := self.probe()).done():
            grace = self._made_at + LOAD_GRACE_SECONDS - time.monotonic()
            await asyncio.wait([probing], timeout=max(0.1, grace))
            if not probing.done():
                raise ModelDown(f"The model {self.name} is still loading.")
        return await self.space()

    async def query(self, text: str, space: Space) -> Floats:
        try:
            async with asyncio.timeout(QUERY_SECONDS):
                return (await self._embed([self._prefixes[0] + text[:QUERY_CHARS]], space)).ravel()
        except TimeoutError:
            raise ModelDown(f"The model {space.name} took over {QUERY_SECONDS} s.") from None

    async def passages(self, texts: Sequence[str], space: Space) -> list[Floats | None]:
        """A text that the model refuses is tried alone, then shortened, then left without a vector."""
        vectors = await self._unless_refused(texts, space)
        if vectors is not None:
            return list(vectors)
        return [await self._alone(text, space) for text in texts]

    async def _alone(self, text: str, space: Space) -> Floats | None:
        while (vectors := await self._unless_refused([text], space)) is None:
            if len(text) <= SHORTEST_CHARS:
                return None
            text = text[: len(text) // 2]
        return vectors.ravel()

    async def _unless_refused(self, texts: Sequence[str], space: Space) -> Floats | None:
        try:
            return await self._embed([self._prefixes[1] + text for text in texts], space)
        except TextRefused:
            # A model that fails on a harmless text too is down. That error goes up, and no text is blamed.
            await self._embed([self._prefixes[1] + _UNRELATED[0]], space)
            return None

    async def _probe(self) -> Space | ModelDown:
        try:
            vectors = await self._embed([self._prefixes[1] + text for text in _UNRELATED])
        except ModelDown as error:
            return error
        floor = np.median((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)])
        # Five texts give a rough figure, so a floor that may be chance counts as none.
        self.loaded = Space(self.name, vectors.shape[1], min(float(floor), 0.9) if floor > 0.15 else 0.0)
        return self.loaded

    async def _embed(self, texts: Sequence[str], space: Space | None = None) -> Floats:
        vectors = np.nan_to_num(np.asarray(await self._embedder.embed(texts), np.float32))
        if vectors.ndim != 2 or len(vectors) != len(texts) or not 0 < vectors.shape[1] <= MOST_DIMENSIONS:
            raise ModelDown(
                f"The model {self.name} must give each text a vector of 1 to {MOST_DIMENSIONS} numbers."
            )
        if space and vectors.shape[1] != space.dimensions:
            self._probing = None
            self.resized.set()
            raise ModelDown(
                f"The model {self.name} changed its vectors' size, so memories will be embedded anew."
            )
        unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return unit
