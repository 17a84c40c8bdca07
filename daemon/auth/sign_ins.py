"""Signing a browser in: a link that works once becomes a session with the rights of whoever asked for it."""

import hmac
import secrets
from datetime import timedelta

from asyncpg import Record

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.home.tokens import server_label
from cortex_memory.protocol.errors import Unauthorized

SQL = load_queries(__name__)
LINK_LIFE = timedelta(minutes=5)
SESSION_LIFE = timedelta(days=7)


def cookie_name(host: str) -> str:
    """Browsers share cookies between ports, and two daemons on one machine must not sign each other out."""
    return f"cortex_{server_label(host)}"


async def invite(db: Db, owner_token: str, token_name: str | None) -> str:
    code = secrets.token_urlsafe(24)
    await db.execute(SQL["invite"], _digest(owner_token, code), token_name, LINK_LIFE)
    return code


async def open_session(db: Db, owner_token: str, code: str) -> str:
    session = secrets.token_urlsafe(32)
    digests = _digest(owner_token, code), _digest(owner_token, session)
    if not await db.fetchval(SQL["open"], *digests, SESSION_LIFE):
        raise Unauthorized("This link was used already, or is over five minutes old. Run `cortex ui` again.")
    return session


async def find(db: Db, owner_token: str, session: str) -> Record | None:
    """The named token's scope; all null for the daemon's own token."""
    return await db.fetchrow(SQL["find"], _digest(owner_token, session))


async def close(db: Db, owner_token: str, session: str) -> None:
    await db.execute(SQL["close"], _digest(owner_token, session))


def _digest(owner_token: str, secret: str) -> bytes:
    """Keyed by the daemon's token, so that changing it signs everyone out."""
    return hmac.digest(owner_token.encode(), secret.encode(errors="replace"), "sha256")
