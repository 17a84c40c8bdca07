"""The one route that needs no token."""

from importlib.metadata import version

from fastapi import APIRouter

from cortex_memory.protocol.wire import PROTOCOL, Reply

router = APIRouter(tags=["daemon"])
VERSION = version("cortex-memory")


class Health(Reply):
    service: str = "cortex-memory"
    status: str = "ok"
    version: str = VERSION
    protocol: int = PROTOCOL


@router.get("/health", openapi_extra={"security": []})
async def health() -> Health:
    """Answers while the process lives, whatever the state of its database."""
    return Health()
