import http.server
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex_memory.client import api, connection, launcher
from cortex_memory.home import presence
from cortex_memory.home.presence import Presence
from cortex_memory.protocol import health
from cortex_memory.protocol.errors import Unavailable
from tests.processes import Home
from tests.shims import Shim


@pytest.fixture
def home(tmp_path, dsn):
    with Home(tmp_path / "home", dsn=dsn) as home:
        yield home


def daemon_of_protocol(monkeypatch, number):
    """The next daemons to start are of a build that speaks another protocol."""
    build = (
        f"import cortex_memory.protocol.wire as w; w.PROTOCOL = {number}; import cortex_memory.cli.__main__"
    )
    monkeypatch.setattr(launcher, "SERVE", (sys.executable, "-c", build, "serve", "--quiet"))


def test_clients_that_start_together_share_one_daemon(home):
    def write(number):
        with home.client() as cortex:
            cortex.write("knowledge", title=f"Note {number}")
        return home.daemon().pid

    with ThreadPoolExecutor(10) as threads:
        assert len(set(threads.map(write, range(10)))) == 1
    assert "already runs" in home.cortex("serve", check=False, server="http://127.0.0.1:1").stderr
    assert (home.path / "logs" / "daemon.log").read_text().count(" serves ") == 1


def test_a_stranger_on_record_is_never_signalled(home, monkeypatch):
    monkeypatch.setattr(launcher, "STOP_SECONDS", 0.2)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        Presence(pid=stranger.pid, instance="x", url=home.settings.server, store=None).save(home.path)
        assert not launcher.stop_daemon(home.path)
        with presence.lock(home.path), pytest.raises(Unavailable, match="did not stop"):
            launcher.stop_daemon(home.path)
        assert stranger.poll() is None
    monkeypatch.undo()


def test_a_port_that_is_taken_is_named_with_the_fix(home):
    port = int(home.settings.server.rpartition(":")[2])
    with (
        socket.create_server(("127.0.0.1", port)),
        pytest.raises(Unavailable, match=f"port {port}.*CORTEX_SERVER"),
    ):
        launcher.ensure_daemon(home.settings)


def test_no_daemon_is_started_for_a_remote_server(home):
    launcher.ensure_daemon(home.settings.model_copy(update={"server": "https://cortex.invalid"}))
    assert not home.path.exists()


def test_only_the_user_can_change_the_store(home):
    home.cortex("start")
    home.cortex("stop")
    scrubbed = home.settings.model_copy(update={"dsn": None})
    with pytest.raises(Unavailable, match=r"last ran on postgresql://.*cortex start"):
        launcher.ensure_daemon(scrubbed)
    assert not (home.path / "postgres").exists()
    launcher.start_daemon(scrubbed)
    assert launcher.running(home.path).store == presence.EMBEDDED


def test_an_older_daemon_is_replaced_once_and_a_newer_one_never(home, monkeypatch):
    with monkeypatch.context() as patch:
        daemon_of_protocol(patch, connection.PROTOCOL - 1)
        launcher.ensure_daemon(home.settings)
    older = home.daemon()
    with api.Cortex("shop", settings=home.settings) as cortex, pytest.raises(Unavailable, match="protocol"):
        cortex.status()
    with home.client() as cortex:
        cortex.status()
        newer = home.daemon()
        assert newer != older
        for protocol in (connection.PROTOCOL - 1, connection.PROTOCOL) * 2:
            monkeypatch.setattr(connection, "PROTOCOL", protocol)
            monkeypatch.setattr(health, "PROTOCOL", protocol)
            cortex.status()
            launcher.ensure_daemon(home.settings)
            assert home.daemon() == newer


def test_loopback_calls_go_past_proxies(tmp_path, dsn, monkeypatch):
    seen = []

    class Counting(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            seen.append(self.raw_requestline)
            return False

    with http.server.HTTPServer(("127.0.0.1", 0), Counting) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{mock.server_port}"
        for name in ("HTTP_PROXY", "ALL_PROXY", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        # The mock is also the Ollama. A call through a proxy would name a whole URL, not a path.
        with Home(tmp_path / "home", dsn=dsn, ollama=url, embed_model="mock", project="shop") as home:
            home.cortex("search", "anything")
            home.cortex("doctor", check=False)
            with Shim(tmp_path, env=home.environment()) as shim:
                assert "Recorded" in shim.call("add_decision", title="Sessions live in cookies")
            event = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(tmp_path)}
            home.cortex("hook", input=json.dumps(event))
        mock.shutdown()
    assert set(seen) == {b"POST /api/embed HTTP/1.1\r\n"}


def test_a_setting_that_the_running_daemon_lacks_is_named(home):
    assert "ignores" not in home.cortex("start").stderr
    late = {"llm_key": "made-up-key"}
    assert "ignores CORTEX_LLM_KEY. Run `cortex stop`" in home.cortex("start", **late).stderr
    assert "ignores CORTEX_LLM_KEY" in home.cortex("status", **late).stdout
    assert "ignores CORTEX_LLM_KEY" in home.cortex("doctor", check=False, **late).stdout
    home.cortex("stop")
    assert "ignores" not in home.cortex("start", **late).stderr
    assert "made-up-key" not in (home.path / "daemon.json").read_text()
