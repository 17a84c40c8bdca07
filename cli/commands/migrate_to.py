from typing import Annotated

import asyncpg
import typer

from cortex_memory.cli.store import on_store, require_own
from cortex_memory.client import launcher
from cortex_memory.daemon.postgres import archive, backups, cluster, migrate
from cortex_memory.daemon.postgres.pool import connect
from cortex_memory.protocol import presence
from cortex_memory.protocol.errors import Conflict, Invalid
from cortex_memory.protocol.settings import config_path, load_settings, save_config

GROUP = "Team"


def command(dsn: Annotated[str, typer.Argument(help="An empty database, with pgvector at hand.")]) -> None:
    """Move the embedded store to a Postgres server, and use that from now on."""
    settings, target = load_settings(), presence.store_name(dsn)
    if not dsn.strip():
        raise Invalid("The DSN is empty. Give one such as postgresql://USER:PASSWORD@HOST/DATABASE.")
    if settings.dsn:
        raise Invalid(
            f"Cortex is set to use {presence.store_name(settings.dsn)}, not the embedded store. Unset that, "
            "or run `cortex backup`, then `cortex restore` with the new CORTEX_DSN."
        )
    require_own(settings)
    moved = load_settings(dsn=dsn)

    async def prepare(server: asyncpg.Connection) -> None:
        if not await archive.is_empty(server):
            raise Conflict(
                f"{target} already holds projects. Give an empty database, "
                "or add to it with `cortex export` and `cortex import jsonl`."
            )
        await migrate.migrate(server)

    async def move(db: asyncpg.Connection) -> int:
        async with connect(dsn) as server:
            if copy := await backups.take(db, settings.home, "before-migration"):
                await archive.load(server, copy)
            return await archive.count_memories(server)

    on_store(moved, prepare)
    with launcher.paused(settings.home) as was_running:
        count = on_store(settings, move)
        cluster.stop(settings.home)
        save_config(settings, dsn=dsn)
        if last := presence.last(settings.home):
            last.model_copy(update={"store": target}).save(settings.home)
    print(f"Moved {count:,} memories to {target}, and saved its DSN in {config_path(settings.home)}.")
    print(f"The embedded store is no longer used. Its copy stays in {settings.home / 'postgres'}.")
    if was_running:
        launcher.start_daemon(moved)
