"""What every request passes before any route: Host, Origin, token and size."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cortex_memory.daemon.api.access import Caller
from cortex_memory.daemon.api.problems import refusal
from cortex_memory.daemon.services import Services
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import CortexError, Forbidden, Unauthorized


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        services: Services = scope["state"]["services"]
        headers = Headers(scope=scope)
        try:
            _check_site(headers, services.settings.host_names)
            if scope["path"] != "/health":
                scope["state"]["caller"] = await _authenticate(services, headers)
            _check_size(int(headers.get("content-length", 0)))
        except CortexError as error:
            return await refusal(error)(scope, receive, send)
        return await self.app(scope, _counted(receive), send)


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


async def _authenticate(services: Services, headers: Headers) -> Caller:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), services.token.encode()):
        return Caller("owner")
    raise Unauthorized(
        "The bearer token is missing or wrong. Set CORTEX_TOKEN to the daemon's: "
        "unless it was given one, it is in the file `token` in its CORTEX_HOME."
    )


def _check_size(size: int) -> None:
    limits.require_within(size, limits.REQUEST_BYTES, "The request", "Send it in parts.")


def _counted(receive: Receive) -> Receive:
    """A body sent in chunks has no length to check beforehand."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        _check_size(received)
        return message

    return counting
