"""Refuses a client that speaks a newer protocol, before its request can be misread."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from cortex_memory.daemon.api.problems import refusal
from cortex_memory.protocol.errors import Unavailable
from cortex_memory.protocol.presence import VERSION
from cortex_memory.protocol.wire import PROTOCOL, PROTOCOL_HEADER


class RefuseNewer:
    """Unavailable rather than invalid, so that the client spools a write instead of dropping it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        theirs = Headers(scope=scope).get(PROTOCOL_HEADER, "") if scope["type"] == "http" else ""
        if not theirs.isdecimal() or float(theirs) <= PROTOCOL:
            return await self.app(scope, receive, send)
        answer = refusal(
            Unavailable(
                f"The daemon (Cortex {VERSION}) speaks protocol {PROTOCOL}, and this client {theirs}. "
                "Upgrade the daemon, then restart it."
            )
        )
        answer.headers[PROTOCOL_HEADER] = str(PROTOCOL)
        return await answer(scope, receive, send)
