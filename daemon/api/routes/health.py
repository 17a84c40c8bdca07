"""For whoever runs the daemon: liveness, checks and metrics."""

import secrets

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest

from cortex_memory.daemon.features import health
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.health import Checks, Health

router = APIRouter(tags=["daemon"])
INSTANCE = secrets.token_hex(8)


@router.get("/health", openapi_extra={"security": []})
async def get_health(request: Request, ready: bool = False) -> Health:
    """Answers while the process lives. With `ready`, only while its database answers too."""
    if ready and not await health.is_ready(request.state.services):
        # This route needs no token, so it gives no cause.
        raise Unavailable("The database does not answer. Run `cortex doctor`.")
    return Health(instance=INSTANCE)


@router.get("/v1/checks")
async def run_checks(request: Request) -> Checks:
    """The daemon's part of `cortex doctor`."""
    return Checks(checks=await health.run(request.state.services))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> PlainTextResponse:
    """In Prometheus's text format. It answers while the database is down, and says so."""
    text = generate_latest() + generate_latest(await health.gauges(request.state.services))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
