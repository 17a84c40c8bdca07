"""For whoever runs the daemon."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from cortex_memory.daemon import checks
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN
from cortex_memory.daemon.services import Services
from cortex_memory.protocol.checks import Checks

router = APIRouter(tags=["daemon"])


@router.get("/v1/checks")
async def run_checks(request: Request) -> Checks:
    """The daemon's part of `cortex doctor`."""
    return Checks(checks=await checks.run(request.state.services))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> PlainTextResponse:
    """In Prometheus's text format. It answers while the database is down, and says so."""
    text = generate_latest() + generate_latest(await _store_gauges(request.state.services))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


async def _store_gauges(services: Services) -> CollectorRegistry:
    now = CollectorRegistry()
    up = Gauge("cortex_database_up", "Whether the database answers.", registry=now)
    gauges = {
        "count": Gauge("cortex_jobs", "Jobs that wait or run.", ["kind"], registry=now),
        "failing": Gauge("cortex_jobs_failing", "Jobs whose last try failed.", ["kind"], registry=now),
        "waited": Gauge("cortex_jobs_wait_seconds", "The longest wait for a daemon.", ["kind"], registry=now),
    }
    with suppress(*DATABASE_DOWN):
        for job in await asyncio.wait_for(services.pool.fetch(checks.SQL["jobs"]), 3):
            for column, gauge in gauges.items():
                gauge.labels(job["kind"]).set(max(job[column], 0))
        up.set(1)
    return now
