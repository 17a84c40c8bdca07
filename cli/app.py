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

from cortex_memory.cli.help import Command
from cortex_memory.protocol.errors import CortexError

# Each command's name, and the module in `commands` that holds it. Help lists them in this order.
EVERYDAY = {
    "init": "setup",
    "status": "running",
    "sync": "recording",
    "search": "finding",
    "why": "finding",
    "brief": "finding",
    "remember": "recording",
    "review": "finding",
    "inbox": "curating",
    "ui": "finding",
    "agent": "agent",
}
MEMORY = {
    **dict.fromkeys(["show", "recent", "ask", "timeline", "links", "watch"], "finding"),
    **dict.fromkeys(["register", "fact", "focus", "commitments", "shell"], "recording"),
    **dict.fromkeys(["edit", "pin", "forget", "supersede", "helpful", "relate", "purge"], "curating"),
    **dict.fromkeys(["conflicts", "entities", "reflect", "learn"], "curating"),
    **dict.fromkeys(["import", "export"], "transfer"),
}
ADMIN = {
    "doctor": "doctor",
    **dict.fromkeys(["start", "stop", "serve", "pause", "resume", "reindex"], "running"),
    "eval": "finding",
    "service": "service",
    **dict.fromkeys(["backup", "restore", "migrate-to"], "storage"),
    **dict.fromkeys(["login", "token", "projects", "audit"], "team"),
    "mcp": "mcp",
    "hook": "running",
    "uninstall": "setup",
}
# A group only shortens the first page of help: `cortex memory show` is also `cortex show`.
GROUPS = {
    "memory": (MEMORY, "Read, correct, import and export single memories."),
    "admin": (ADMIN, "Run the daemon, check the set-up, and manage backups, tokens and projects."),
}


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        build(arguments)(arguments, prog_name="cortex")
    except CortexError as error:
        sys.exit(f"cortex: {error}")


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
    members, summary = GROUPS[name]
    epilog = f"Each of these also works without the word `{name}`."
    group = typer.Typer(no_args_is_help=True, help=summary, short_help=summary, epilog=epilog, cls=_InOrder)
    for member in [wanted] if wanted in members else members:
        _add(group, member, members[member])
    app.add_typer(group, name=name)


def _add(app: typer.Typer, name: str, module: str, hidden: bool = False) -> None:
    """A command is a function, or a Typer of subcommands. A name that Python has taken ends in `_`."""
    holder = vars(importlib.import_module(f"cortex_memory.cli.commands.{module}"))
    attribute = name.replace("-", "_")
    command = holder.get(f"{attribute}_") or holder[attribute]
    if isinstance(command, typer.Typer):
        for member in command.registered_commands:
            member.cls = Command
        app.add_typer(command, name=name, hidden=hidden, short_help=command.info.help)
    else:
        summary = command.__doc__.partition(". ")[0].rstrip(".")  # or the list would cut it in mid-sentence
        app.command(name, cls=Command, hidden=hidden, short_help=f"{summary}.")(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("cortex-memory"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Project memory for coding agents. Start with `cortex init` in a repository."""
