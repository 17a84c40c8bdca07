"""Links that sign a browser in."""

from fastapi import APIRouter

from cortex_memory.daemon import sign_ins
from cortex_memory.daemon.api.access import Calling

router = APIRouter(prefix="/v1", tags=["access"])


@router.post("/sign-ins")
async def invite(call: Calling) -> dict[str, str]:
    """A `path` that signs one browser in to the web page, with the caller's rights, within five minutes."""
    code = await sign_ins.invite(call.services, call.caller.scope.name if call.caller.scope else None)
    return {"path": f"/ui/-/sign-in?code={code}"}
