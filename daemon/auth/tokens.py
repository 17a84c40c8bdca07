"""Named tokens. Each is 256 random bits, so a plain hash keeps it safe at rest."""

import hashlib
import secrets

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.home.tokens import NAMED_PREFIX
from cortex_memory.protocol.errors import Conflict, NotFound
from cortex_memory.protocol.teams import NewToken, Scope, Token, TokenIn

SQL = load_queries(__name__)


async def create(db: Db, ask: TokenIn) -> NewToken:
    token = NAMED_PREFIX + secrets.token_hex(32)
    row = await db.fetchrow(SQL["create"], _digest(token), ask.name, sorted(set(ask.projects)), ask.writes)
    if not row:
        raise Conflict(f"There is a token named {ask.name}. Revoke it first, or choose another name.")
    return NewToken(**row, token=token)


async def find(db: Db, token: str) -> Scope | None:
    """Asked on every request, so that a revocation holds at once on every daemon."""
    row = await db.fetchrow(SQL["use"], _digest(token)) if token.startswith(NAMED_PREFIX) else None
    return Scope(**row) if row else None


async def every(db: Db) -> list[Token]:
    return [Token(**row) for row in await db.fetch("SELECT * FROM tokens ORDER BY name, created_at")]


async def revoke(db: Db, name: str) -> Token:
    if row := await db.fetchrow(SQL["revoke"], name):
        return Token(**row)
    raise NotFound(f"No token named {name} is in force. `cortex token list` shows them.")


async def rescope(db: Db, old: str, new: str | None) -> None:
    """Scopes follow a rename. A name that is given up must not open a later project of that name."""
    await db.execute(SQL["follow"], old, new)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
