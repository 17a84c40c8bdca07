"""The command line. It loads only the module of the command that was asked for."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

import typer
from typer.core import TyperGroup

from cortex_memory.cli.help import Command, summary
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.render.text import printable

# Each command's name, and the module in `commands` that holds it. Help lists them in this order.
EVERYDAY = {
    "init": "setup",
    "status": "running",
    "sync": "recording",
    "search": "finding",
    "check": "guard",
    "why": "finding",
    "brief": "finding",
    "remember": "recording",
    "review": "finding",
    "inbox": "curating",
    "share": "sharing",
    "stats": "guard",
    "ui": "finding",
    "agent": "agent",
}
MEMORY = {
    "show": "finding",
    "recent": "finding",
    "links": "finding",
    "watch": "finding",
    "register": "recording",
    "edit": "curating",
    "pin": "curating",
    "forget": "curating",
    "supersede": "curating",
    "purge": "curating",
    "helpful": "curating",
    "relate": "curating",
    "conflicts": "curating",
    "reflect": "curating",
    "learn": "curating",
    "fact": "facts",
    "ask": "facts",
    "timeline": "facts",
    "entities": "facts",
    "focus": "facts",
    "commitments": "facts",
    "shell": "facts",
    "import": "transfer",
    "export": "transfer",
}
ADMIN = {
    "doctor": "doctor",
    "start": "running",
    "stop": "running",
    "serve": "running",
    "pause": "running",
    "resume": "running",
    "reindex": "running",
    "eval": "finding",
    "service": "service",
    "backup": "storage",
    "restore": "storage",
    "migrate-to": "storage",
    "login": "team",
    "token": "team",
    "projects": "team",
    "audit": "team",
    "mcp": "mcp",
    "hook": "running",
    "uninstall": "setup",
}
# A group only shortens the first page of help: `cortex memory show` is also `cortex show`.
GROUPS = {
    "memory": (MEMORY, "More commands: read, correct, import and export memories."),
    "admin": (ADMIN, "More commands: the daemon, backups, tokens and projects."),
}


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        build(arguments)(arguments, prog_name="cortex")
    except CortexError as error:
        sys.exit(printable(f"cortex: {error}"))


def build(arguments: Sequence[str] = ()) -> typer.Typer:
    """The commands that `arguments` may need. With none, all of them."""
    # Plain help: Typer's boxed form prints a stray `<bool>` beside every flag.
    app = typer.Typer(
        no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None, cls=_InOrder
    )
    app.callback()(_root)
    first, second, *_ = [*arguments, "", ""]
    every = EVERYDAY | MEMORY | ADMIN
    if first in every:
        _add(app, first, every[first])
    elif first in GROUPS:
        _add_group(app, first, second)
    else:
        is_completing = "_CORTEX_COMPLETE" in os.environ  # a shell offers every name, and help only a few
        for name, module in every.items():
            _add(app, name, module, hidden=name not in EVERYDAY and not is_completing)
        for name in GROUPS:
            _add_group(app, name)
    return app


class _InOrder(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        return sorted(self.commands, key=[*EVERYDAY, *GROUPS, *MEMORY, *ADMIN].index)


def _add_group(app: typer.Typer, name: str, wanted: str = "") -> None:
    members, about = GROUPS[name]
    epilog = f"The word `{name}` can be left out, as in `cortex {next(iter(members))}`."
    group = typer.Typer(no_args_is_help=True, help=about, short_help=about, epilog=epilog, cls=_InOrder)
    if wanted in members:
        members = {wanted: members[wanted]}
    for member, module in members.items():
        _add(group, member, module)
    app.add_typer(group, name=name)


def _add(app: typer.Typer, name: str, module: str, hidden: bool = False) -> None:
    """A command is a function, or a Typer of subcommands. A name that is taken ends in `_`: `import_`."""
    holder = vars(importlib.import_module(f"cortex_memory.cli.commands.{module}"))
    attribute = name.replace("-", "_")
    command = holder.get(f"{attribute}_") or holder[attribute]
    if isinstance(command, typer.Typer):
        for member in command.registered_commands:
            member.cls = Command
            member.short_help = summary(member.callback.__doc__)
        app.add_typer(command, name=name, hidden=hidden, short_help=summary(command.info.help))
    else:
        app.command(name, cls=Command, hidden=hidden, short_help=summary(command.__doc__))(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("cortex-memory"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Project memory for coding agents. Start with `cortex init` in a repository."""
