"""Two daemons share one Postgres, directly and through PgBouncer in transaction mode."""

import contextlib
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from cortex_memory.daemon.postgres import cluster
from cortex_memory.protocol.events import channel
from tests.daemons import Daemon, settle
from tests.embedders import FakeEmbedder
from tests.processes import Home
from tests.servers import CACHE, fetch_value, free_port, is_listening, redis_server, wait_until


@contextlib.contextmanager
def pgbouncer(socket_folder):
    """Its few backends take turns, so anything left on one is missing on the next."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("install pgbouncer")
    port, config = free_port(), socket_folder / "pgbouncer.ini"
    (socket_folder / "users.txt").write_text('"cortex" ""\n')
    # It runs in the data folder as that folder's owner, and reaches the socket as Postgres does.
    config.write_text(
        f"[databases]\npostgres = host={cluster.HERE}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = trust\nauth_file = users.txt\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
    )
    owner = socket_folder.stat().st_uid
    with subprocess.Popen([program, "-q", config.name], cwd=socket_folder, user=owner) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield f"postgresql://cortex@127.0.0.1:{port}/postgres"
        finally:
            process.kill()


@pytest.fixture(params=["direct", "pgbouncer"])
def dsn(request, tmp_path):
    with Home(tmp_path / "store") as store:
        direct = cluster.start(store.path, CACHE)
        pooled = request.param == "pgbouncer"
        with pgbouncer(store.path / "postgres") if pooled else contextlib.nullcontext(direct) as dsn:
            yield dsn


def test_two_daemons_act_as_one(dsn, tmp_path):
    embedder = FakeEmbedder()
    with (
        redis_server() as broker,
        redis.from_url(broker.url) as connection,
        connection.pubsub() as feed,
        Daemon(dsn, tmp_path / "one", embedder, redis=broker.url) as one,
        Daemon(dsn, tmp_path / "two", embedder, redis=broker.url) as two,
    ):
        feed.subscribe(channel("shop"))
        assert feed.get_message(timeout=60)["type"] == "subscribe"

        def write_here_and_find_there(number):
            here, there = (one, two) if number % 2 else (two, one)
            with here.client("shop") as writer, there.client("shop") as reader:
                change = writer.register_change(
                    repository="shop", sha=f"{number:040}", what=f"Stock zq{number}x"
                )
                assert change.id in [hit.id for hit in reader.search(f"zq{number}x").hits]
                assert reader.context("stock", paths=["pay.py"]).text

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(write_here_and_find_there, range(40)))
        with one.client("shop") as cortex:
            settle(cortex)
            assert not cortex.status().failing
            order = [event.seq for event in cortex.events()]

        assert len(order) == 40
        assert [json.loads(feed.get_message(timeout=60)["data"])["seq"] for _ in order] == order
        embedded = [text for text in embedder.seen if "Stock zq" in text]
        assert len(embedded) == len(set(embedded)) == 40


def test_backups_work_there_too(dsn, tmp_path):
    with Home(tmp_path / "home", dsn=dsn) as home:
        with Daemon(dsn, home.path) as daemon, daemon.client() as cortex:
            cortex.write("knowledge", title="Kept")
        home.cortex("backup", "all.zip")
        fetch_value(dsn, "DELETE FROM memories")
        assert "Restored 1 memory" in home.cortex("restore", "all.zip", "--yes").stdout
