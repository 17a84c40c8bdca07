"""Liveness and readiness."""

import asyncio
import secrets

from fastapi import APIRouter, Request

from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.presence import Health

router = APIRouter(tags=["daemon"])
INSTANCE = secrets.token_hex(8)


@router.get("/health", openapi_extra={"security": []})
async def health(request: Request, ready: bool = False) -> Health:
    """Answers while the process lives. With `ready`, only while its database answers too."""
    if ready:
        try:
            async with asyncio.timeout(3):
                await request.state.services.pool.execute("SELECT 1")
        except Exception:  # this route needs no token, so it gives no cause
            raise Unavailable("The database does not answer. Run `cortex doctor`.") from None
    return Health(instance=INSTANCE)
