"""Signing a browser in: a link that works once becomes a session with the rights of whoever asked for it."""

import hmac
import secrets
from datetime import timedelta

from asyncpg import Record

from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.services import Services
from cortex_memory.protocol.errors import Unauthorized
from cortex_memory.protocol.tokens import server_label

SQL = load_queries(__name__)
LINK_LIFE = timedelta(minutes=5)
SESSION_LIFE = timedelta(days=7)


def cookie_name(host: str) -> str:
    """Browsers share cookies between ports, and two daemons on one machine must not sign each other out."""
    return f"cortex_{server_label(host)}"


async def invite(services: Services, token_name: str | None) -> str:
    code = secrets.token_urlsafe(24)
    await services.pool.execute(SQL["invite"], _digest(services, code), token_name, LINK_LIFE)
    return code


async def open_session(services: Services, code: str) -> str:
    session = secrets.token_urlsafe(32)
    digests = _digest(services, code), _digest(services, session)
    if not await services.pool.fetchval(SQL["open"], *digests, SESSION_LIFE):
        raise Unauthorized("This link was used already, or is over five minutes old. Run `cortex ui` again.")
    return session


async def find(services: Services, session: str) -> Record | None:
    """The named token's scope; all null for the daemon's own token."""
    return await services.pool.fetchrow(SQL["find"], _digest(services, session))


async def close(services: Services, session: str) -> None:
    await services.pool.execute(SQL["close"], _digest(services, session))


def _digest(services: Services, secret: str) -> bytes:
    """Keyed by the daemon's token, so that changing it signs everyone out."""
    return hmac.digest(services.token.encode(), secret.encode(errors="replace"), "sha256")
