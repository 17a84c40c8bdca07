import asyncio
import os
import zipfile
from pathlib import Path

import pytest

from cortex_memory.cli.commands import storage
from cortex_memory.client import launcher
from cortex_memory.daemon.postgres import archive, backups, cluster, keeper, migrate
from cortex_memory.daemon.postgres.pool import connect
from cortex_memory.home.settings import Settings
from cortex_memory.protocol.errors import CortexError, Invalid
from tests import filling
from tests.daemons import Daemon, database, settle
from tests.processes import Home
from tests.servers import fetch_value, wait_until

AWKWARD = "tab\t, line\n, \\N, \\.\n and 数据"


def on(dsn, work, *arguments):
    async def run():
        async with connect(dsn) as db:
            return await work(db, *arguments)

    return asyncio.run(run())


def rows(dsn):
    tables = set(migrate.created("TABLE", migrate.migrations())) - {"jobs"}
    return {
        name: fetch_value(dsn, f"SELECT array_agg(t::text ORDER BY t::text) FROM {name} t") for name in tables
    }


@pytest.fixture(scope="module")
def saved(admin_dsn, tmp_path_factory):
    """A backup of a filled store, and that store's rows."""
    folder = tmp_path_factory.mktemp("saved")
    with database(admin_dsn) as dsn:
        with Daemon(dsn, folder) as daemon, daemon.client("shop") as cortex:
            cortex.write("knowledge", key="retry", title="Retry once", body=AWKWARD, paths=["pay.py"])
            cortex.write("knowledge", key="retry", title="Retry twice")
            cortex.register_change(repository="shop", sha="a" * 40, what="Charge cards", files=["pay.py"])
            settle(cortex)
        on(dsn, archive.dump, folder / "shop.zip")
        return folder / "shop.zip", rows(dsn)


def test_every_row_comes_back(saved, dsn, tmp_path):
    on(dsn, archive.load, saved[0])
    assert rows(dsn) == saved[1]
    with Daemon(dsn, tmp_path) as daemon, daemon.client("shop") as shop, daemon.client() as new:
        assert shop.search("retry").hits[0].title == "Retry twice"
        assert new.write("knowledge", title="A new project gets a new id").revision == 1


def test_seq_never_goes_back_and_other_daemons_follow(saved, dsn, tmp_path):
    with Daemon(dsn, tmp_path) as daemon, daemon.client("shop") as cortex:
        for number in range(9):
            cortex.register_change(repository="shop", sha=f"{number}" * 40, what="Retry later")
        settle(cortex)
        assert len(cortex.search("retry", limit=20).hits) == 9
        seen = list(cortex.events())[-1].seq
        on(dsn, archive.load, saved[0])
        assert cortex.search("retry").hits[0].title == "Retry twice"
        cortex.register_change(repository="shop", sha="b" * 40, what="After")
        assert [event.what for event in cortex.events(seen)] == ["After"]


def test_the_count_is_that_of_the_file_while_writes_go_on(dsn, tmp_path, monkeypatch, capsys):
    dump = archive.dump
    with Daemon(dsn, tmp_path) as daemon, daemon.client() as cortex:

        async def dump_then_write(db, path):
            await dump(db, path)
            cortex.write("knowledge", title="Just too late")

        cortex.write("knowledge", title="In time")
        monkeypatch.setattr(archive, "dump", dump_then_write)
        monkeypatch.setenv("CORTEX_DSN", dsn)
        storage.backup(tmp_path / "all.zip")
    assert "Saved 1 memory" in capsys.readouterr().out


def rewritten(source, path, name, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return path


def test_a_bad_file_changes_nothing(saved, dsn, tmp_path):
    good, bad = saved[0], tmp_path / "bad.zip"
    on(dsn, archive.load, good)
    for content in (b"", b'{"kind": "knowledge"}\n', good.read_bytes()[:-200]):
        bad.write_bytes(content)
        with pytest.raises(Invalid, match="damaged"):
            on(dsn, archive.load, bad)
    with pytest.raises(Invalid, match="Nothing was changed"):
        on(dsn, archive.load, rewritten(good, bad, "memories", lambda text: text + b"half a row\n"))
    with pytest.raises(CortexError, match="newer Cortex"):
        on(
            dsn,
            archive.load,
            rewritten(good, bad, archive.MANIFEST, lambda text: text.replace(b"0001", b"9999")),
        )
    with pytest.raises(Invalid, match="No such file"):
        on(dsn, archive.load, tmp_path / "absent.zip")
    assert rows(dsn) == saved[1]


def test_an_older_store_is_saved_before_its_upgrade_and_restores_to_todays_schema(dsn, tmp_path):
    on(dsn, migrate.migrate, list(migrate.migrations())[:1])
    fetch_value(dsn, "INSERT INTO projects (name) VALUES ('shop')")
    asyncio.run(keeper.back_up_before_migrating(Settings(home=tmp_path, dsn=dsn)))
    on(dsn, archive.load, *backups.listed(tmp_path, "before-migration"))
    assert on(dsn, migrate.applied) == list(migrate.migrations())
    assert fetch_value(dsn, "SELECT name FROM projects") == "shop"
    asyncio.run(keeper.back_up_before_migrating(Settings(home=tmp_path, dsn=dsn)))
    assert len(backups.listed(tmp_path)) == 1


def test_only_old_automatic_backups_are_pruned(tmp_path):
    backups.folder(tmp_path).mkdir()
    for day in range(10):
        for reason in ("daily", "manual"):
            (path := backups.folder(tmp_path) / f"{reason}-{day}.zip").touch()
            os.utime(path, (day * backups.DAY,) * 2)
    backups.prune(tmp_path)
    assert [path.stem for path in backups.listed(tmp_path, "daily")] == [f"daily-{n}" for n in range(3, 10)]
    assert len(backups.listed(tmp_path, "manual")) == 10
    assert backups.is_due(tmp_path)


def test_back_up_restore_and_move_by_command(tmp_path, dsn):
    with Home(tmp_path / "home") as home, home.client() as cortex:
        cortex.write("knowledge", title="Before the backup")
        assert "Saved 1 memory" in home.cortex("backup", "my backup.zip").stdout
        cortex.write("knowledge", title="After the backup")

        assert home.cortex("restore", "my backup.zip", check=False).returncode == 1
        assert cortex.status().memories == 2
        home.cortex("restore", "my backup.zip", "--yes")
        assert home.daemon()
        assert cortex.status().memories == 1
        assert backups.listed(home.path, "before-restore")
        wait_until(lambda: not backups.is_due(home.path))

        assert "Moved 1 memory" in home.cortex("migrate-to", dsn).stdout
        assert not cluster.processes(home.path)
        assert cortex.search("backup").hits[0].title == "Before the backup"
        launcher.stop_daemon(home.path)
        home.cortex("search", "backup", project="shop")  # the saved DSN is used, with no refusal
    with Home(tmp_path / "other") as other:
        assert "already holds" in other.cortex("migrate-to", dsn, check=False).stderr


# One backup of a store that `tests.filling.fill` wrote for each released schema, named by its last migration.
@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).with_name("schemas").glob("*.zip")), ids=lambda p: p.stem
)
def test_a_store_of_a_released_schema_opens_whole(dump, dsn, tmp_path):
    on(dsn, archive.load, dump)
    with Daemon(dsn, tmp_path) as daemon, daemon.client("shop") as cortex:
        change = cortex.memory("abc1234")
        assert (change.what, change.revision, change.diff) == ("Retry twice", 2, "+retry\n")
        assert cortex.search("gateway drops calls").hits[0].id == change.id
        decisions = cortex.memories(kind=["decision"], history=True).memories
        assert {(m.title, m.status) for m in decisions} == {
            ("Use Redis", "superseded"),
            ("Use Postgres", "active"),
        }
        empty = {table for table, held in filling.rows(daemon, "shop").items() if not held}
        with zipfile.ZipFile(dump) as saved_tables:  # a table that was added since may be empty
            assert empty.isdisjoint(saved_tables.namelist())
        assert cortex.write("knowledge", title="Written today").revision == 1
