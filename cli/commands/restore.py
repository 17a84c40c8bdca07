from pathlib import Path
from typing import Annotated

import asyncpg
import typer

from cortex_memory.cli.store import on_store, require_own
from cortex_memory.client import launcher
from cortex_memory.daemon.postgres import archive, backups, cluster
from cortex_memory.protocol.presence import store_name
from cortex_memory.protocol.settings import load_settings

GROUP = "Data"


def command(
    file: Annotated[Path, typer.Argument(help="From `cortex backup`, or in CORTEX_HOME/backups.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before replacing a store.")] = False,
) -> None:
    """Replace the whole store with a backup. What it holds now is backed up first."""
    settings = load_settings()
    require_own(settings)
    archive.check(file)
    if not yes and not on_store(settings, archive.is_empty):
        typer.confirm(f"Replace every project in {store_name(settings.dsn)} (--yes)?", abort=True)

    async def replace(db: asyncpg.Connection) -> None:
        if kept := await backups.take(db, settings.home, "before-restore"):
            print(f"Saved the store as it was to {kept}")
        await archive.load(db, file)
        print(f"Restored {await archive.count_memories(db):,} memories from {file}")

    with launcher.paused(settings.home) as was_running:
        on_store(settings, replace)
    if was_running:
        launcher.start_daemon(settings)
    else:
        cluster.stop(settings.home)
