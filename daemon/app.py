"""Assembles the daemon: its services, workers and routes."""

import asyncio
import importlib
import pkgutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from fastapi import FastAPI
from redis.asyncio import Redis

from cortex_memory.daemon.api import problems, routes
from cortex_memory.daemon.api.gate import CancelAbandoned, Gate, RefuseNewer
from cortex_memory.daemon.api.observe import Observe
from cortex_memory.daemon.features.facts import expiry, extraction
from cortex_memory.daemon.features.upkeep import conflicts, reflect
from cortex_memory.daemon.models.embedders import Embedder, open_embedder
from cortex_memory.daemon.models.encoder import Encoder
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.models.rerankers import open_reranker
from cortex_memory.daemon.postgres import cluster
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN, open_pool
from cortex_memory.daemon.search import embedding, indexing, nearest, pipeline, tuning
from cortex_memory.daemon.store import events, jobs, projects
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.ui import pages
from cortex_memory.daemon.ui.app import create_ui
from cortex_memory.home.settings import Settings
from cortex_memory.home.tokens import daemon_token
from cortex_memory.protocol.health import VERSION
from cortex_memory.protocol.search import SearchIn

WARM_UP_SECONDS = 1


@asynccontextmanager
async def open_services(settings: Settings, embedder: Embedder | None = None) -> AsyncIterator[Services]:
    embedder = embedder or open_embedder(settings)
    encoder = Encoder(embedder) if embedder else None
    if encoder:
        encoder.probe()  # the model loads while Postgres starts
    async with AsyncExitStack() as stack:
        token = settings.token or daemon_token(settings.home, settings.server)
        dsn = settings.dsn or await asyncio.to_thread(cluster.start, settings.home, settings.cache)
        pool = await stack.enter_async_context(open_pool(dsn))
        redis = None
        if settings.redis:
            redis = Redis.from_url(settings.redis, socket_timeout=5, socket_connect_timeout=5)
            stack.push_async_callback(redis.aclose)
        yield Services(settings, token, pool, redis, encoder, open_reranker(settings))


async def warm_up(services: Services) -> None:
    """Waits a little for the model and plans a search's queries, so that the first prompt gets memory."""
    query = SearchIn(query="Which tests were fixed in lib/parser.py?")
    with suppress(ModelDown):
        if services.encoder:
            await services.encoder.space_now()
    with suppress(*DATABASE_DOWN):
        async with asyncio.timeout(WARM_UP_SECONDS):
            if project := await projects.last_written(services.pool):
                # Two at once, since plans are kept for each connection.
                await asyncio.gather(*(pipeline.search(services, project, query) for _ in range(2)))


def handlers(services: Services) -> dict[str, jobs.Handler]:
    """The kinds of job that this daemon takes."""
    found: dict[str, jobs.Handler] = {
        "index": indexing.index,
        "embed": _embed,
        "cluster": nearest.cluster,
        "tune": tuning.tune,
        "compare": conflicts.compare,
        "reflect": reflect.when_idle,
        "expire": expiry.expire,
    }
    if services.redis:
        found["publish"] = events.publish
    if services.settings.llm_url:
        found["extract"] = extraction.extract
    return found


async def _embed(services: Services, job: jobs.Job) -> bool:
    """Upkeep is asked for once the last vector is stored, so that an import is compared in one go."""
    more = await embedding.embed(services, job)
    if not more:
        await conflicts.after_indexing(services, job.project)
    return more


def create_app(services: Services) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        taken = handlers(services)
        await jobs.dismiss_others(services, list(taken))
        workers = [asyncio.create_task(jobs.work(services, *job)) for job in taken.items()]
        workers.append(asyncio.create_task(embedding.resume(services)))
        yield {"services": services}
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)

    failure = {"description": "Problem details", "model": problems.Problem}
    app = FastAPI(
        title="Cortex",
        version=VERSION,
        lifespan=lifespan,
        docs_url=None,  # those pages load scripts from a CDN
        redoc_url=None,
        responses={"4XX": failure, "5XX": failure},
    )
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        app.include_router(importlib.import_module(module.name).router)
    app.mount("/ui", create_ui())
    problems.install(app)
    # Innermost first.
    app.add_middleware(RefuseNewer)
    app.add_middleware(Gate, refusal_page=pages.refusal)
    app.add_middleware(CancelAbandoned)
    app.add_middleware(Observe)
    _describe_token(app)
    return app


def _describe_token(app: FastAPI) -> None:
    """Add the bearer token, which no route declares, to the OpenAPI document when it is first asked for."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"bearer": []}]}

    app.openapi = openapi  # type: ignore[method-assign]
