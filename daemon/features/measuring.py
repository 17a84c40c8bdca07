"""Measuring recall in the background, so that the page which asked goes on showing how things stand."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from weakref import WeakKeyDictionary

from cortex_memory.daemon.features import health
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN
from cortex_memory.daemon.search import tuning
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.memories import Status
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.search import Evaluation


@dataclass(frozen=True)
class Measurement:
    at: datetime
    before: Status | None = None  # how far indexing had come
    recall: Evaluation | None = None
    problem: str | None = None


# By project id, the last one. It is lost with the daemon, and can always be taken again.
_LAST: WeakKeyDictionary[Services, dict[int, asyncio.Task[Measurement]]] = WeakKeyDictionary()


async def evaluate(services: Services, project: Project) -> Evaluation:
    try:
        if services.encoder:
            try:
                await asyncio.wait_for(services.encoder.space(), health.PATIENCE_SECONDS)
            except TimeoutError:
                raise ModelDown(f"{services.encoder.name} is still loading, or does not answer.") from None
        return await tuning.evaluate(services, project)
    except ModelDown as error:
        raise Unavailable(f"Cannot measure without the embedder. {error}") from None


def last(services: Services, project: Project) -> asyncio.Task[Measurement] | None:
    return _LAST.get(services, {}).get(project.id)


def start(services: Services, project: Project) -> asyncio.Task[Measurement]:
    """Unless one is running."""
    task = last(services, project)
    if not task or task.done():
        task = _LAST.setdefault(services, {})[project.id] = asyncio.create_task(_measure(services, project))
    return task


async def _measure(services: Services, project: Project) -> Measurement:
    now = datetime.now(UTC)
    try:
        return Measurement(now, await health.status(services, project), await evaluate(services, project))
    except Unavailable as error:
        return Measurement(now, problem=clean(str(error)))
    except DATABASE_DOWN:
        return Measurement(now, problem="The database did not answer.")
