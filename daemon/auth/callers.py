"""Who is calling, and how often they may."""

import hmac
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from starlette.requests import Request

from cortex_memory.daemon.auth import sign_ins, tokens
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import Forbidden, Unauthorized, Unavailable
from cortex_memory.protocol.memories import PERSONAL
from cortex_memory.protocol.teams import Scope


@dataclass(frozen=True)
class Caller:
    """`name` goes into the audit log. The owner has no scope, and may do anything."""

    name: str
    scope: Scope | None

    def may_read(self, project: str) -> bool:
        if not self.scope:
            return True
        return project in self.scope.projects or ("*" in self.scope.projects and project != PERSONAL)

    def require(self, project: str, *, writing: bool = False) -> None:
        if self.scope and not (self.may_read(project) and (self.scope.writes or not writing)):
            raise Forbidden(f"This token only {self.scope}. Ask the daemon's owner for a wider one.")

    def require_owner(self) -> None:
        if self.scope:
            raise Forbidden("A named token may not do this. Use the daemon's own token.")


OWNER = Caller("owner", None)
_PAGE_EDITS = re.compile(
    r"/v1/projects/[^/]+/"
    r"(?:memories(?:/[^/]+/(?:edit|pin|forget|restore|supersede))?|supersede|findings/wrong"
    r"|conflicts/dismiss|merges|offers|inbox/undo)"
)


async def identify(db: Db, owner_token: str, request: Request) -> Caller:
    """The one place where a request's credentials, of whatever kind, become a `Caller`."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (caller := await holder(db, owner_token, token.strip())):
        return caller
    if not scheme and (caller := await _signed_in(db, owner_token, request)):
        return caller
    if request.scope["path"].startswith("/ui"):
        raise Unauthorized("You are not signed in. Run `cortex ui`, and open the link that it prints.")
    raise Unauthorized(
        "The bearer token is missing, wrong or revoked. Run `cortex login`, or set CORTEX_TOKEN to the "
        "daemon's: unless it was given one, it is in the file `token` in its CORTEX_HOME."
    )


async def holder(db: Db, owner_token: str, token: str) -> Caller | None:
    if hmac.compare_digest(token.encode(), owner_token.encode()):
        return OWNER
    scope = await tokens.find(db, token)
    return _named(scope) if scope else None


async def _signed_in(db: Db, owner_token: str, request: Request) -> Caller | None:
    """A browser's session sees the page, and makes the page's edits with an Origin, which is checked.

    It can destroy nothing, since browsers send a cookie to every other port of the same host too.
    """
    session = request.cookies.get(sign_ins.cookie_name(request.headers["host"]))
    path = request.scope["path"]
    is_view = request.method == "GET" and path.startswith("/ui")
    is_edit = request.method == "POST" and "origin" in request.headers and _PAGE_EDITS.fullmatch(path)
    if not session or not (is_view or is_edit):
        return None
    if not (row := await sign_ins.find(db, owner_token, session)):
        return None
    return _named(Scope(**row)) if row["name"] else OWNER


def _named(scope: Scope) -> Caller:
    return Caller(f"token:{scope.name}", scope)


class RateLimited(Unavailable):
    """To a client this is a daemon that is away for a moment: its writes wait in the spool."""

    status = 429


class Rates:
    """An allowance for each named token that refills steadily. Each daemon counts by itself."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._allowances: dict[str, tuple[float, float]] = {}

    def spend(self, caller: Caller) -> None:
        if not caller.scope:
            return
        now, most = self._clock(), limits.REQUESTS_A_MINUTE
        left, then = self._allowances.get(caller.name, (most, now))
        left = min(most, left + (now - then) * most / 60)
        if left < 1:
            raise RateLimited(f"This token is over the limit of {most} requests a minute. Wait a moment.")
        self._allowances[caller.name] = left - 1, now
