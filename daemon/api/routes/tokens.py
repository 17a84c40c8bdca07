"""Named tokens, and links that sign a browser in. The gate lets only the owner at /v1/tokens."""

from fastapi import APIRouter

from cortex_memory.daemon.api.access import Calling, ProjectName
from cortex_memory.daemon.auth import sign_ins, tokens
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.teams import NewToken, Scope, Token, TokenIn, Tokens

router = APIRouter(prefix="/v1", tags=["access"])


@router.get("/caller")
async def who_is_calling(call: Calling) -> Scope:
    """What the token of this request may do."""
    return call.caller.scope or Scope(name=call.caller.name, projects=["*", PERSONAL], writes=True)


@router.post("/tokens")
async def create_token(call: Calling, ask: TokenIn) -> NewToken:
    return await tokens.create(call.services.pool, ask)


@router.get("/tokens")
async def list_tokens(call: Calling) -> Tokens:
    return Tokens(tokens=await tokens.every(call.services.pool))


@router.delete("/tokens/{name}")
async def revoke_token(call: Calling, name: ProjectName) -> Token:
    return await tokens.revoke(call.services.pool, name)


@router.post("/sign-ins")
async def invite(call: Calling) -> dict[str, str]:
    """A `path` that signs one browser in to the web page, with the caller's rights, within five minutes."""
    token_name = call.caller.scope.name if call.caller.scope else None
    code = await sign_ins.invite(call.services.pool, call.services.token, token_name)
    return {"path": f"/ui/-/sign-in?code={code}"}
