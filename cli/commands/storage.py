"""The commands that open the database themselves instead of calling the daemon."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, TypeVar

import asyncpg
import typer

from cortex_memory.cli.shared import Yes
from cortex_memory.client import launcher
from cortex_memory.daemon.postgres import archive, backups, cluster, keeper, migrate
from cortex_memory.daemon.postgres.pool import DATABASE_DOWN, connect
from cortex_memory.home import presence
from cortex_memory.home.presence import store_name
from cortex_memory.home.settings import Settings, config_path, load_settings, save_config
from cortex_memory.home.tokens import is_loopback
from cortex_memory.protocol.errors import Conflict, CortexError, Invalid
from cortex_memory.protocol.render.text import memory_count

T = TypeVar("T")


def backup(
    file: Annotated[Path | None, typer.Argument(help="Default: a new file in CORTEX_HOME/backups.")] = None,
) -> None:
    """Save every project to one file. The daemon may go on running."""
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
        assert saved, "the store is not empty"
        count = archive.check(saved).memories
        assert count is not None, "only the first release's backups lack it"
        return f"Saved {memory_count(count)} to {saved}"

    print(on_store(settings, save))


def restore(
    file: Annotated[Path, typer.Argument(help="From `cortex backup`, or in CORTEX_HOME/backups.")],
    yes: Yes = False,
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
        print(f"Restored {memory_count(await archive.count_memories(db))} from {file}")

    with launcher.paused(settings.home) as was_running:
        on_store(settings, replace)
    if was_running:
        launcher.start_daemon(settings)
    else:
        cluster.stop(settings.home)


def migrate_to(
    dsn: Annotated[
        str, typer.Argument(help="An empty database, as postgresql://USER:PASSWORD@HOST/DATABASE.")
    ],
) -> None:
    """Move the embedded store to a Postgres server. Cortex uses that one from then on."""
    settings = load_settings()
    target = store_name(dsn)
    if not dsn.strip():
        raise Invalid("The DSN is empty. Give one such as postgresql://USER:PASSWORD@HOST/DATABASE.")
    if settings.dsn:
        raise Invalid(
            f"Cortex is set to use {store_name(settings.dsn)}, not the embedded store. Unset that, "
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
    print(f"Moved {memory_count(count)} to {target}, and saved its DSN in {config_path(settings.home)}.")
    print(f"The embedded store is no longer used. Its copy stays in {settings.home / 'postgres'}.")
    if was_running:
        launcher.start_daemon(moved)


def require_own(settings: Settings) -> None:
    """Refuse settings under which the command would reach another store than the user's agents do."""
    if not settings.dsn and not is_loopback(settings.server):
        raise Invalid(
            f"The store is at {settings.server}. Run this on that machine, or set CORTEX_DSN to its database."
        )
    last = presence.last(settings.home)
    if not settings.dsn and last and last.store not in (None, presence.EMBEDDED):
        raise Invalid(
            f"Cortex last ran on {last.store}. Set CORTEX_DSN to that, "
            "or run `cortex start` to go back to the embedded store."
        )


def on_store(settings: Settings, work: Callable[[asyncpg.Connection], Awaitable[T]]) -> T:
    """An embedded Postgres that no daemon needs is stopped afterwards."""

    async def run() -> T:
        async with connect(await keeper.store_dsn(settings)) as db:
            return await work(db)

    try:
        return asyncio.run(run())
    except (*DATABASE_DOWN, asyncpg.PostgresError) as error:
        raise CortexError(f"Stopped, with nothing changed: {error}") from None
    finally:
        if not settings.dsn and not presence.is_held(settings.home):
            cluster.stop(settings.home)
