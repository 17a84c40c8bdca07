from typing import Annotated

import typer

from cortex_memory.cli import service
from cortex_memory.client.launcher import stop_daemon
from cortex_memory.protocol.folders import write_private
from cortex_memory.protocol.settings import load_settings


def command(
    only_print: Annotated[bool, typer.Option("--print", help="Print the file, and change nothing.")] = False,
) -> None:
    """Start the daemon now, at each login and after a crash."""
    settings, manager = load_settings(), service.manager()
    text = manager.render(service.variables(settings))
    if only_print:
        print(text, end="")
        return
    write_private(manager.path, text)
    print(f"Wrote {manager.path}")
    service.run(manager.load)
    stop_daemon(settings.home)
    service.run(manager.start)
    print("The service is started. `cortex status` shows when it answers.")
