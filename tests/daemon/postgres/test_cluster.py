import asyncio
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import psutil
import pytest

from cortex_memory.daemon.postgres import cluster, programs
from cortex_memory.protocol.errors import Unavailable
from tests.servers import CACHE, fetch_value, wait_until


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Too long for a socket, with characters that a DSN would mangle, below a private parent."""
    home = tmp_path_factory.mktemp("private") / ("my café, " + "x" * 100)
    with ThreadPoolExecutor(4) as threads:
        (dsn,) = set(threads.map(lambda _: cluster.start(home, CACHE), range(4)))
    fetch_value(dsn, "CREATE TABLE kept AS SELECT 'É' AS word")
    yield home
    cluster.stop(home)


def postmaster(home):
    return psutil.Process(int((home / "postgres" / "postmaster.pid").read_text().split()[0]))


def has_its_data(home):
    return fetch_value(cluster.start(home, CACHE), "SELECT lower(word) FROM kept") == "é"


def test_starting_again_reattaches(home):
    cluster.start(home, CACHE)
    first = postmaster(home)
    assert has_its_data(home)
    assert postmaster(home) == first


def test_is_private_and_durable(home):
    dsn = cluster.start(home, CACHE)
    settings = [
        fetch_value(dsn, f"SHOW {name}") for name in ("listen_addresses", "fsync", "synchronous_commit")
    ]
    assert settings == ["", "on", "on"]
    assert {stat.S_IMODE(p.stat().st_mode) for p in (home.parent, home, home / "postgres")} == {0o700}


def test_stop_leaves_no_process(home):
    cluster.start(home, CACHE)
    assert cluster.processes(home)
    cluster.stop(home)
    assert not cluster.processes(home)
    assert has_its_data(home)


def test_recovers_when_a_busy_backend_outlives_the_postmaster(home):
    dsn = cluster.start(home, CACHE)
    busy = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO %'"
    with ThreadPoolExecutor(1) as threads:
        spinning = threads.submit(fetch_value, dsn, "DO $$ BEGIN LOOP END LOOP; END $$")
        wait_until(lambda: fetch_value(dsn, busy))
        postmaster(home).send_signal(signal.SIGKILL)
        assert has_its_data(home)
        assert isinstance(spinning.exception(), asyncpg.PostgresError | OSError | asyncio.IncompleteReadError)


def test_a_stranger_in_the_pid_file_is_left_alone(home):
    cluster.stop(home)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (home / "postgres" / "postmaster.pid").write_text(f"{stranger.pid}\n")
        cluster.stop(home)
        assert has_its_data(home)
        assert stranger.poll() is None


def test_a_failed_start_quotes_the_log(home):
    cluster.stop(home)
    config = home / "postgres" / "postgresql.auto.conf"
    config.write_text("shared_buffers = lots\n")
    try:
        with pytest.raises(Unavailable, match="shared_buffers"):
            cluster.start(home, CACHE)
    finally:
        config.write_text("")


def test_a_failed_install_names_the_way_out(tmp_path):
    with pytest.raises(Unavailable, match="CORTEX_DSN"):
        programs.install(tmp_path, ["not a [spec"])
