"""What every request passes. Whoever gets by can run commands as the user."""

import hmac
import secrets
import time
from collections.abc import Awaitable, Callable

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from cortex_memory.protocol.errors import CortexError, Forbidden, TooLarge, Unauthorized
from cortex_memory.protocol.limits import KB

LINK_SECONDS = 300
_REQUEST_KB = 1024
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Gate:
    """A link that works once becomes a token, which the page sends as a header.

    It is no cookie, because a browser gives its cookies to every other port of this machine too.
    """

    def __init__(self, port: int) -> None:
        self._port = port
        self._token = secrets.token_urlsafe(32)
        self._code = ""
        self._code_expires = 0.0

    def new_link(self) -> str:
        self._code = secrets.token_urlsafe(24)
        self._code_expires = time.monotonic() + LINK_SECONDS
        link = f"http://127.0.0.1:{self._port}/#code={self._code}"
        print(link, flush=True)
        return link

    def sign_in(self, code: str) -> str:
        is_live = time.monotonic() < self._code_expires
        if is_live and _same(code, self._code):
            self._code_expires = 0
            return self._token
        if not is_live:  # so a second browser needs no restart, which would end a running turn
            self.new_link()
        raise Unauthorized(
            "A link works once, within five minutes. Open the newest that `cortex agent --web` has printed."
        )

    async def __call__(self, request: Request, onward: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            self._check(request)
            response = await onward(request)
        except CortexError as error:
            response = JSONResponse({"detail": str(error)}, error.status)
        response.headers.update(_HEADERS)
        return response

    def _check(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # A site can point its own name at 127.0.0.1, and the browser then takes this page for that site's.
        if host.partition(":")[0].lower() not in ("127.0.0.1", "localhost"):
            raise Forbidden("This page answers only as 127.0.0.1 or localhost. Open the printed link.")
        if origin is not None and origin != f"http://{host}":
            raise Forbidden("Requests from another web origin are refused.")
        length = int(request.headers.get("content-length", 0))
        if length > _REQUEST_KB * KB or "transfer-encoding" in request.headers:
            raise TooLarge("A message is limited to 1 MB. Put it in a file, and name that as @path.")
        is_private = request.scope["path"].startswith("/api/")
        if is_private and not _same(request.headers.get("authorization", ""), f"Bearer {self._token}"):
            raise Unauthorized("Sign in with the link that `cortex agent --web` has printed.")


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
