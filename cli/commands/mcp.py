"""`cortex mcp`. It loads nothing at the top, since the protocol must own standard output first."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer


def mcp(
    http: Annotated[bool, typer.Option("--http", help="Serve Streamable HTTP at /mcp.")] = False,
    host: Annotated[str, typer.Option(help="With --http, the address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(help="With --http, the port. Default: 9000.")] = None,
    tools: Annotated[
        str | None,
        typer.Option(metavar="GROUPS", help="More tools: commitments, curate or facts, between commas."),
    ] = None,
) -> None:
    """Serve the tools to an agent over MCP. Agent clients run this, on standard input and output."""
    parent = os.getppid()
    # Before anything else loads: what a library or a child process prints must not reach the protocol.
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    gc.disable()  # loading the SDK makes many objects and no garbage

    from cortex_memory.home.settings import load_settings
    from cortex_memory.mcp_shim.server import Shim
    from cortex_memory.mcp_shim.tools import load

    settings = load_settings(mcp_http_port=port, tools=tools)
    groups = settings.tools.lower().replace(",", " ").split()
    server = Shim(settings, load(groups), Path.cwd(), remote=http).server()
    gc.freeze()
    gc.enable()
    if http:
        from cortex_memory.mcp_shim import http as transport

        transport.serve(server, settings, host)
    else:
        from cortex_memory.mcp_shim import stdio

        stdio.serve(server, wire, parent)
