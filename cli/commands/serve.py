from typing import Annotated

import typer

from cortex_memory.protocol.settings import load_settings

GROUP = "Run the daemon"


def command(
    listen: Annotated[str | None, typer.Option(help="The address, as HOST:PORT.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log to the file alone.")] = False,
) -> None:
    """Run the daemon in the foreground."""
    from cortex_memory.daemon.server import serve  # too slow to load for `cortex --help`

    serve(load_settings(listen=listen), echo=not quiet)
