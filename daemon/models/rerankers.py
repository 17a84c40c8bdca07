"""The optional cross-encoder, which reads a query and a passage together."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cortex_memory.daemon.models.onnx import THREADS, ModelDown, folder_model_file, load_repairing
from cortex_memory.home.settings import Settings

if TYPE_CHECKING:
    from fastembed.rerank.cross_encoder import TextCrossEncoder

QUERY_CHARS = 500
RETRY_SECONDS = 60
LOAD_GRACE_SECONDS = 2


class Reranker(Protocol):
    async def score(self, query: str, passages: Sequence[str]) -> Sequence[float]:
        """The log-odds that each passage answers the query, or `ModelDown`."""
        ...


def open_reranker(settings: Settings) -> Reranker | None:
    name = settings.rerank_model
    return CrossEncoder(name, settings.cache / "models") if name and name.lower() != "none" else None


class CrossEncoder:
    """A reranker that fastembed lists, or an ONNX model on Hugging Face or in a folder."""

    def __init__(self, name: str, cache: Path) -> None:
        self._name, self._cache = name, cache
        self._loading: asyncio.Task[TextCrossEncoder] | None = None
        self._started_at = 0.0

    async def score(self, query: str, passages: Sequence[str]) -> Sequence[float]:
        task = self._loading
        if task is None or (
            task.done() and task.exception() and time.monotonic() - self._started_at > RETRY_SECONDS
        ):
            task = self._loading = asyncio.create_task(load_repairing(self._load, self._name, self._cache))
            self._started_at = time.monotonic()
            await asyncio.wait([task], timeout=LOAD_GRACE_SECONDS)
        if not task.done():
            raise ModelDown(f"The model {self._name} is still loading.")
        model = task.result()
        return await asyncio.to_thread(
            lambda: list(model.rerank(query[:QUERY_CHARS], passages, batch_size=1))
        )

    def _load(self, cache: Path) -> "TextCrossEncoder":
        from fastembed.common.model_description import ModelSource
        from fastembed.rerank.cross_encoder import TextCrossEncoder

        folder = Path(self._name).expanduser()
        if self._name.lower() not in {
            model["model"].lower() for model in TextCrossEncoder.list_supported_models()
        }:
            TextCrossEncoder.add_custom_model(
                self._name, ModelSource(hf=self._name), folder_model_file(folder)
            )
        local = str(folder) if folder.is_dir() else None
        return TextCrossEncoder(self._name, str(cache), THREADS, specific_model_path=local)
