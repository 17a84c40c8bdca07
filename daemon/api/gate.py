"""What every request passes before any route: Host, Origin, token, scope, rate, size and protocol."""

import asyncio
import re
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cortex_memory.daemon.api import problems
from cortex_memory.daemon.auth.callers import Caller, Rates, identify
from cortex_memory.daemon.postgres import pool
from cortex_memory.daemon.store.services import Services
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import CortexError, Forbidden, Unavailable
from cortex_memory.protocol.health import VERSION
from cortex_memory.protocol.wire import PROTOCOL, PROTOCOL_HEADER

PUBLIC = re.compile(r"/health|/ui/-/.*")  # the page's static files, and signing in and out
# Each of these shows a caller only its own.
SHARED = {"/openapi.json", "/v1/caller", "/v1/projects", "/v1/search", "/v1/sign-ins", "/ui", "/ui/"}
_IN_PROJECT = re.compile(r"/v1/projects/([^/]+)/|/ui/([^/]+)")
ABANDONED_SECONDS = 1  # a request that is nearly done may as well finish
ABANDONED_STATUS = 499  # for the log and the metrics, as nginx has it


class Gate:
    def __init__(self, app: ASGIApp, refusal_page: Callable[[CortexError, str], Response]) -> None:
        self.app = app
        self.refusal_page = refusal_page
        self.rates = Rates()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        services: Services = scope["state"]["services"]
        headers = Headers(scope=scope)
        is_browser = "text/html" in headers.get("accept", "") and not scope["path"].startswith("/v1/")
        try:
            _check_site(headers, services.settings.host_names)
            if is_browser and scope["path"] == "/":
                return await RedirectResponse("/ui/")(scope, receive, send)
            if not PUBLIC.fullmatch(scope["path"]):
                caller = scope["state"]["caller"] = await identify(
                    services.pool, services.token, Request(scope)
                )
                self.rates.spend(caller)
                _check_reach(caller, scope["path"])
            _check_size(int(headers.get("content-length", 0)))
        except CortexError as error:
            if is_browser or scope["path"].startswith("/ui"):
                return await self.refusal_page(error, scope["path"])(scope, receive, send)
            return await problems.refusal(error)(scope, receive, send)
        except pool.DATABASE_DOWN:
            if not scope["path"].startswith("/ui"):
                raise
            # A browser's session is kept in the database, so it is not known who asks.
            down = Unavailable("The database is unavailable. `cortex doctor` names the cause.")
            return await self.refusal_page(down, scope["path"])(scope, receive, send)
        lent = pool.borrower.set(_project_of(scope["path"]))
        try:
            return await self.app(scope, _bounded(receive, is_lines=scope["path"].endswith("/import")), send)
        finally:
            pool.borrower.reset(lent)


def _project_of(path: str) -> str | None:
    found = _IN_PROJECT.match(path)
    return found and (found[1] or found[2])


def _check_site(headers: Headers, names: set[str]) -> None:
    """Keeps web pages out, also those that point their own name at this machine."""
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        known = urlsplit(f"//{host}").hostname in names
    except ValueError:
        known = False
    if not known:
        raise Forbidden("This Host name is not allowed. Add it to CORTEX_ALLOWED_HOSTS on the daemon.")
    if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
        raise Forbidden("Requests from another web origin are refused. Call without an Origin header.")


def _check_reach(caller: Caller, path: str) -> None:
    """A named token gets no further than its own projects, whatever a route remembers to check."""
    if project := _project_of(path):
        caller.require(project)
    elif path not in SHARED:
        caller.require_owner()


def _check_size(size: int) -> None:
    limits.require_within(size, limits.REQUEST_BYTES, "The request", "Send it in parts.")


def _bounded(receive: Receive, *, is_lines: bool) -> Receive:
    """A body sent in chunks has no length to check beforehand. JSON Lines are checked one by one, later."""
    body = bytearray()

    async def checking() -> Message:
        message = await receive()
        body.extend(message.get("body", b""))
        _check_size(len(body))
        if not message.get("more_body"):
            if not is_lines:
                limits.require_few_parts(body)
            body.clear()
        return message

    return checking


class RefuseNewer:
    """Refuses a client that speaks a newer protocol, before its request can be misread.

    The error is Unavailable rather than Invalid, so that the client spools a write instead of dropping it.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        theirs = Headers(scope=scope).get(PROTOCOL_HEADER, "") if scope["type"] == "http" else ""
        if not theirs.isdecimal() or float(theirs) <= PROTOCOL:
            return await self.app(scope, receive, send)
        answer = problems.refusal(
            Unavailable(
                f"The daemon (Cortex {VERSION}) speaks protocol {PROTOCOL}, and this client {theirs}. "
                "Upgrade the daemon, then restart it."
            )
        )
        answer.headers[PROTOCOL_HEADER] = str(PROTOCOL)
        return await answer(scope, receive, send)


class CancelAbandoned:
    """Cancels a request whose client has gone, so that it gives up its connection and its locks."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # A server tells of a hang-up only to whoever is reading, so all reading happens in `listen`.
        messages: asyncio.Queue[Message] = asyncio.Queue(1)
        deadline = asyncio.timeout(None)

        async def listen() -> None:
            while (message := await receive())["type"] != "http.disconnect":
                await messages.put(message)
            deadline.reschedule(asyncio.get_running_loop().time() + ABANDONED_SECONDS)
            await messages.put(message)

        try:
            async with deadline:
                listener = asyncio.create_task(listen())
                try:
                    return await self.app(scope, messages.get, send)
                finally:
                    listener.cancel()
        except TimeoutError:
            if not deadline.expired():
                raise
        return await send({"type": "http.response.start", "status": ABANDONED_STATUS})
