import sys
from typing import Annotated

import typer

from cortex_memory.cli.output import warn
from cortex_memory.client.teams import daemon_client
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render import printable
from cortex_memory.protocol.settings import load_settings, save_config
from cortex_memory.protocol.teams import Scope
from cortex_memory.protocol.tokens import is_loopback, save_token

GROUP = "Team"


def command(
    url: Annotated[str, typer.Argument(help="The daemon, such as https://cortex.example.com.")],
    insecure: Annotated[bool, typer.Option("--insecure", help="Allow plain HTTP off this machine.")] = False,
) -> None:
    """Use a team's daemon from now on. The token is asked for, or read from standard input."""
    server = load_settings(server=url).server
    if server.startswith("http:") and not is_loopback(server) and not insecure:
        raise Invalid(f"{server} would get the token unencrypted. Use https, or pass --insecure.")
    token = (typer.prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Invalid("That is not a token. The daemon's owner makes one with `cortex token create NAME`.")
    settings = load_settings(server=server, token=token)
    with daemon_client(settings) as client:
        scope = client.get("/v1/caller", Scope)
    save_token(settings.home, server, token)
    save_config(settings, server=server, token=None)  # a token in the config file was for the server before
    print(printable(f"Logged in to {server} as {scope.name}, who {scope}."))
    after = load_settings()
    overrides = {"CORTEX_SERVER": after.server != server, "CORTEX_TOKEN": after.token not in (None, token)}
    warn(f"{name} overrides this login. Unset it." for name, differs in overrides.items() if differs)
