"""Builds the command line from the modules in `commands`, loading only the one that was asked for."""

import importlib
import io
import pkgutil
import sys
from importlib.metadata import version
from types import ModuleType
from typing import Annotated

import typer

from cortex_memory.cli import commands
from cortex_memory.protocol.errors import CortexError

# The headings of `cortex --help`, in order. A command's module names one as its GROUP.
GROUPS = ("Set up", "Find", "Record", "Curate", "Agents", "Data", "Team", "Run the daemon")


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        build(arguments[0] if arguments else "")(arguments, prog_name="cortex")
    except CortexError as error:
        sys.exit(f"cortex: {error}")


def build(wanted: str = "") -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
    app.callback()(_root)
    modules = _modules(commands)
    chosen = [wanted] if wanted in modules else modules
    loaded = {name: importlib.import_module(modules[name]) for name in chosen}
    for name, module in sorted(loaded.items(), key=lambda item: GROUPS.index(item[1].GROUP)):
        _add(app, name, module, module.GROUP)
    return app


def _modules(package: ModuleType) -> dict[str, str]:
    """By command name: `migrate_to` is `migrate-to`, and `import_` is `import`."""
    names = (module.name for module in pkgutil.iter_modules(package.__path__))
    return {name.rstrip("_").replace("_", "-"): f"{package.__name__}.{name}" for name in names}


def _add(app: typer.Typer, name: str, module: ModuleType, panel: str | None = None) -> None:
    """A module's `command` is a function, or a Typer of subcommands. A package's modules are its own."""
    if hasattr(module, "__path__"):
        group = typer.Typer(no_args_is_help=True, help=module.__doc__)
        for child, path in _modules(module).items():
            _add(group, child, importlib.import_module(path))
        app.add_typer(group, name=name, rich_help_panel=panel)
    elif isinstance(module.command, typer.Typer):
        app.add_typer(module.command, name=name, rich_help_panel=panel)
    else:
        app.command(name, rich_help_panel=panel)(module.command)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("cortex-memory"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Project memory for coding agents. Start with `cortex init` in a repository."""
