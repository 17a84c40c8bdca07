"""Turns text into vectors: fastembed in this process, or an Ollama server."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import httpx

from cortex_memory.daemon.models.onnx import THREADS, ModelDown, folder_model_file, load_repairing
from cortex_memory.home.settings import Settings

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_OLLAMA_MODEL = "nomic-embed-text"


class TextRefused(ModelDown):
    """The model was reached, and failed. One of these texts may be the cause."""


class Embedder(Protocol):
    name: str

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """A vector for each text, or `ModelDown`. The first call may take long: it loads the model."""
        ...


def open_embedder(settings: Settings) -> Embedder | None:
    model = settings.embed_model
    if model and model.lower() == "none":
        return None
    if settings.ollama:
        return Ollama(settings.ollama, model or DEFAULT_OLLAMA_MODEL)
    return FastEmbed(model or DEFAULT_MODEL, settings.cache / "models")


class FastEmbed:
    """A model that fastembed lists, or a mean-pooled ONNX model on Hugging Face or in a folder."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name = name
        self._cache = cache
        self._model: TextEmbedding | None = None

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        if (model := self._model) is None:
            model = self._model = await load_repairing(self._load, self.name, self._cache)
        # One at a time: on a CPU padding costs more than batching saves, and an int8 model's vectors
        # would depend on what else was in the batch.
        try:
            return await asyncio.to_thread(
                lambda: [vector.tolist() for vector in model.embed(texts, batch_size=1)]
            )
        except Exception as error:  # The tokenizer and ONNX libraries share no narrower class.
            raise TextRefused(f"The model {self.name} failed: {str(error)[:200]}") from error

    def _load(self, cache: Path) -> "TextEmbedding":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        folder = Path(self.name).expanduser()
        if self.name.lower() not in {
            model["model"].lower() for model in TextEmbedding.list_supported_models()
        }:
            TextEmbedding.add_custom_model(
                self.name,
                pooling=PoolingType.MEAN,
                normalization=True,
                sources=ModelSource(hf=self.name),
                dim=0,  # Probed, whatever the model.
                model_file="onnx/model_quantized.onnx"
                if self.name == DEFAULT_MODEL
                else folder_model_file(folder),
            )
        return TextEmbedding(
            self.name,
            cache_dir=str(cache),
            threads=THREADS,
            specific_model_path=str(folder) if folder.is_dir() else None,
        )


class Ollama:
    def __init__(self, url: str, name: str) -> None:
        self.name = name
        self._url = f"{url.rstrip('/')}/api/embed"
        self._tls = httpx.create_ssl_context()

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        try:
            async with httpx.AsyncClient(trust_env=False, verify=self._tls, timeout=120) as http:
                reply = await http.post(self._url, json={"model": self.name, "input": list(texts)})
            if reply.status_code == 404:
                raise ModelDown(f"Ollama lacks {self.name}. Run `ollama pull {self.name}`.")
            # 400 is its answer to a text that is too long, and 500 to one whose vector comes out as NaN.
            if reply.status_code in (400, 413, 500):
                raise TextRefused(f"Ollama answered {reply.status_code}: {reply.text[:200]}")
            vectors: list[list[float]] = reply.raise_for_status().json()["embeddings"]
        except (httpx.HTTPError, ValueError, KeyError) as error:
            raise ModelDown(
                f"Ollama gave no vectors ({type(error).__name__}). Check CORTEX_OLLAMA."
            ) from error
        return vectors
