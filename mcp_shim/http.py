"""Serves MCP over Streamable HTTP at /mcp, behind a bearer token."""

import hmac
import socket
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from cortex_memory.home.settings import Settings
from cortex_memory.home.tokens import daemon_token, is_loopback, saved_token
from cortex_memory.protocol.errors import Invalid, Unavailable
from cortex_memory.protocol.limits import REQUEST_BYTES


def serve(server: Server[Any], settings: Settings, host: str) -> None:
    names = [f"[{name}]" if ":" in name else name for name in settings.host_names]
    hosts = [form for name in names for form in (name, f"{name}:*")]
    origins = [f"{scheme}://{name}" for scheme in ("http", "https") for name in hosts]
    app = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=REQUEST_BYTES,
        transport_security=TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins),
    )
    config = uvicorn.Config(_behind_token(app, _token(settings)), log_level="warning", ws="none")
    host = host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    address = f"[{host}]:{settings.mcp_http_port}" if ":" in host else f"{host}:{settings.mcp_http_port}"
    try:
        listener = socket.create_server((host, settings.mcp_http_port), family=family)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {address} ({error.strerror}). Choose another port with CORTEX_MCP_HTTP_PORT."
        ) from None
    print(f"Serving MCP at http://{address}/mcp", flush=True)
    uvicorn.Server(config).run([listener])


def _token(settings: Settings) -> str:
    if token := settings.mcp_token or settings.token or saved_token(settings.home, settings.server):
        return token
    if is_loopback(settings.server):
        return daemon_token(settings.home, settings.server)
    raise Invalid("There is no token to ask callers for. Set CORTEX_MCP_TOKEN or CORTEX_TOKEN.")


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
                text = "Send CORTEX_MCP_TOKEN, or else the daemon's token, as a bearer token."
                return await PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})(
                    scope, receive, send
                )
        return await app(scope, receive, send)

    return guarded
