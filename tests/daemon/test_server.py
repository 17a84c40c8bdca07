import json
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from cortex_memory.client import launcher
from cortex_memory.daemon.postgres import cluster
from cortex_memory.daemon.server import address
from cortex_memory.home.settings import Settings
from cortex_memory.protocol.errors import Invalid, Unavailable
from tests.processes import Home
from tests.servers import CACHE, fetch_value, wait_until


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("server") / "home") as home:
        yield home


@pytest.fixture
def http(home):
    launcher.ensure_daemon(home.settings)
    headers = {"Authorization": f"Bearer {(home.path / 'token').read_text()}"}
    with httpx.Client(base_url=home.settings.server, headers=headers, trust_env=False, timeout=120) as http:
        yield http


def listening(process):
    return [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]


@pytest.mark.parametrize("route", ["/v1/projects/shop/events", "/metrics", "/v1/checks", "/openapi.json"])
def test_strangers_are_refused(http, route):
    assert http.get(route).status_code == 200
    assert http.get(route, headers={"Authorization": ""}).status_code == 401
    assert http.get(route, headers={"Origin": "http://evil.example"}).status_code == 403
    assert http.get(route, headers={"Host": "evil.example"}).status_code == 403


def test_it_is_private_to_this_machine_and_user(home, http):
    assert listening(home.daemon()) == ["127.0.0.1"]
    assert stat.S_IMODE((home.path / "token").stat().st_mode) == 0o600
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


def test_a_killed_postgres_comes_back_unaided(home, http):
    with home.client() as cortex:
        memory = cortex.write("knowledge", title="Survives the database")
        home.postmaster().kill()

        def read():
            with suppress(Unavailable):
                return cortex.memory(memory.id)

        assert wait_until(read).title == memory.title


def test_a_killed_daemon_frees_its_port_and_its_postgres_is_taken_over(home, http):
    postmaster = home.postmaster()
    with home.client() as cortex:
        memory = cortex.write("knowledge", title="Survives the daemon")
    home.daemon().kill()
    wait_until(lambda: not launcher.running(home.path))
    with home.client() as cortex:
        assert cortex.memory(memory.id).title == memory.title
    assert home.postmaster() == postmaster


def test_metrics_and_logs_name_routes_but_no_content(home, http):
    secret = "ghp_" + "a1B2" * 9
    http.post("/v1/projects/shop/search", json={"query": secret})
    http.get(f"/{secret}")
    metrics, log = http.get("/metrics").text, (home.path / "logs" / "daemon.log").read_text()
    assert 'method="POST",route="/v1/projects/{project}/search",status="200"' in metrics
    assert "cortex_database_up 1" in metrics
    assert 404 in [json.loads(line).get("status") for line in log.splitlines()]
    assert secret not in metrics + log


def test_stopping_finishes_the_request_under_way_and_leaves_nothing(home):
    launcher.stop_daemon(home.path)
    command = [sys.executable, "-m", "cortex_memory.cli", "serve", "--quiet"]
    with subprocess.Popen(command, env=home.environment()) as daemon, ThreadPoolExecutor() as threads:
        wait_until(lambda: launcher.health(home.settings.server))
        dsn = cluster.start(home.path, CACHE)
        waiting = "SELECT min(pid) FROM pg_stat_activity WHERE wait_event = $1"
        threads.submit(fetch_value, dsn, "DO $$ BEGIN LOCK memories; PERFORM pg_sleep(120); END $$")
        blocker = wait_until(lambda: fetch_value(dsn, waiting, "PgSleep"))
        with home.client("late") as cortex:
            write = threads.submit(cortex.write, "knowledge", title="Under way")
            wait_until(
                lambda: fetch_value(
                    dsn,
                    "SELECT 1 FROM pg_locks WHERE relation = 'projects'::regclass AND mode = 'RowShareLock'",
                )
            )
            daemon.terminate()
            wait_until(lambda: not listening(psutil.Process(daemon.pid)))
            fetch_value(dsn, "SELECT pg_cancel_backend($1)", blocker)
            assert write.result().title == "Under way"
        assert daemon.wait() == 0
    assert not cluster.processes(home.path)


def test_alive_but_not_ready_without_its_database_and_gone_with_its_home(tmp_path):
    with (
        Home(tmp_path / "store") as store,
        Home(tmp_path / "home", dsn=cluster.start(store.path, CACHE)) as home,
    ):
        launcher.ensure_daemon(home.settings)
        with httpx.Client(base_url=home.settings.server, trust_env=False, timeout=60) as http:
            cluster.stop(store.path)
            assert [http.get(route).status_code for route in ("/health", "/health?ready=1")] == [200, 503]
            assert "FAIL database" in home.cortex("doctor", check=False).stdout
            cluster.start(store.path, CACHE)
            wait_until(lambda: http.get("/health?ready=1").is_success)
        daemon = home.daemon()
        shutil.rmtree(home.path)
        wait_until(lambda: not daemon.is_running())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"server": "http://localhost:9100"}, ("localhost", 9100)),
        ({"server": "https://cortex.example.com"}, ("127.0.0.1", 8742)),
        ({"listen": "0.0.0.0:9100"}, ("0.0.0.0", 9100)),
        ({"listen": "http://[::1]:9100/"}, ("::1", 9100)),
        ({"listen": "9100"}, ("127.0.0.1", 9100)),
        ({"listen": "0.0.0.0"}, ("0.0.0.0", 8742)),
    ],
)
def test_address(settings, expected):
    assert address(Settings(**settings)) == expected


def test_a_bad_address_is_named():
    with pytest.raises(Invalid, match="CORTEX_LISTEN"):
        address(Settings(listen="localhost:99999"))
