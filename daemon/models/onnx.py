"""What the fastembed embedder and reranker share: finding a model's file and loading it."""

import asyncio
import contextlib
import os
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

Model = TypeVar("Model")
THREADS = min(4, max(1, (os.cpu_count() or 1) // 4))


class ModelDown(Exception):
    """An optional model cannot be used now. The message says why, and the caller goes on without it."""


def folder_model_file(folder: Path) -> str:
    """The ONNX file of a local model; for a model on the hub, the usual name."""
    names = ["onnx/model_quantized.onnx", "model_quantized.onnx", "model.onnx"]
    return next((name for name in names if (folder / name).exists()), "onnx/model.onnx")


async def load_repairing(load: Callable[[Path], Model], name: str, cache: Path) -> Model:
    """Runs `load(cache)` on a thread that a hanging download cannot keep the process alive by."""
    loaded: Future[Model] = Future()
    loaded.set_running_or_notify_cancel()

    def run() -> None:
        try:
            loaded.set_result(_load(load, name, cache))
        except Exception as error:  # The hub, tokenizer and ONNX libraries share no narrower class.
            loaded.set_exception(ModelDown(f"The model {name} did not load: {str(error)[:300]}"))

    threading.Thread(target=run, name="load-model", daemon=True).start()
    return await asyncio.wrap_future(loaded)


def _load(load: Callable[[Path], Model], name: str, cache: Path) -> Model:
    """A cached copy that does not load is taken for damaged, and downloaded again."""
    own = cache / name.strip("/").replace("/", "--")
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{own}.lock"):
        if any(own.rglob("*.onnx")):
            with contextlib.suppress(Exception):
                return load(own)
            shutil.rmtree(own)
        return load(own)
