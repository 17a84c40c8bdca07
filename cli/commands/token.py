from typing import Annotated

import typer

from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client.api import parse, segment
from cortex_memory.client.teams import daemon_client
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.teams import NewToken, Token, TokenIn, Tokens

GROUP = "Team"
command = typer.Typer(no_args_is_help=True, help="Make, list and revoke tokens for people and CI.")


@command.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. The audit log shows this name.")],
    projects: Annotated[
        list[str] | None,
        typer.Option("--project", help="A project, or '*'. Repeatable. Default: this repository's."),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Let it write as well as read.")] = False,
    as_json: Json = False,
) -> None:
    """Make a token, and print it this once."""
    with daemon_client() if projects else Workspace.open().client as client:
        ask = parse(TokenIn, name=name, projects=projects or [client.project], writes=write)
        made = client.post("/v1/tokens", ask, NewToken)
    show(made, as_json, made.token)
    warn([f"{made.name} {made}. Keep the token now: it cannot be shown again."])


@command.command("list")
def list_(as_json: Json = False) -> None:
    """Show each token's scope and last use."""
    with daemon_client() as client:
        found = client.get("/v1/tokens", Tokens)
    show(found, as_json, "\n".join(map(_line, found.tokens)) or "No tokens. Run `cortex token create NAME`.")


@command.command()
def revoke(name: str) -> None:
    """End a token at once, on every daemon."""
    with daemon_client() as client:
        client.request("DELETE", f"/v1/tokens/{segment(name)}")
    print(f"Revoked {name}.")


def _line(token: Token) -> str:
    moments = {"made": token.created_at, "last used": token.used_at, "REVOKED": token.revoked_at}
    history = ", ".join(f"{what} {at.astimezone():%Y-%m-%d %H:%M}" for what, at in moments.items() if at)
    return f"{token.name}: {token} ({history})"
