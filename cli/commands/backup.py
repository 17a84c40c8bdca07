from pathlib import Path
from typing import Annotated

import asyncpg
import typer

from cortex_memory.cli.store import on_store, require_own
from cortex_memory.daemon.postgres import archive, backups
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.settings import load_settings

GROUP = "Data"


def command(
    file: Annotated[Path | None, typer.Argument(help="Default: a new file in CORTEX_HOME/backups.")] = None,
) -> None:
    """Save the whole store, every project in it, to one file. The daemon may go on running."""
    settings = load_settings()
    require_own(settings)
    if file and (file.is_dir() or not file.parent.is_dir()):
        raise Invalid(f"Cannot write {file}. Give the name of a file, in a folder that exists.")

    async def save(db: asyncpg.Connection) -> str:
        if await archive.is_empty(db):
            raise Invalid("The store is empty, so nothing was saved. Check CORTEX_HOME and CORTEX_DSN.")
        if file:
            await archive.dump(db, file)
        saved = file or await backups.take(db, settings.home, "manual")
        return f"Saved {await archive.count_memories(db):,} memories to {saved}"

    print(on_store(settings, save))
