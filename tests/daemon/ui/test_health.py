"""The Health view, with a real Redis, a Postgres that stops, and an embedder that fails or hangs."""

import asyncio
import html
import re
import tempfile
from pathlib import Path

import httpx
import pytest

from cortex_memory.daemon.features import health
from cortex_memory.daemon.postgres import cluster
from cortex_memory.protocol.teams import NewToken
from tests.daemons import Daemon, settle
from tests.embedders import FakeEmbedder
from tests.servers import CACHE, redis_server, wait_until


class Slow(FakeEmbedder):
    """It never answers for a text that holds `stuck_on`."""

    stuck_on = None

    async def embed(self, texts):
        while self.stuck_on is not None and any(self.stuck_on in text for text in texts):
            await asyncio.sleep(0.05)
        return await super().embed(texts)


def words(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", reply.text)).split())


def view(daemon, query=""):
    return words(daemon.http.get(f"/ui/shop/health{query}", follow_redirects=True))


def follow_up(cortex):
    cortex.register_change(
        repository="shop", sha="abc1234" * 5 + "12345", what="Retry charges", at="2026-01-01"
    )
    cortex.register_change(repository="shop", sha="def5678", what="Retry less", why="Follow-up to abc1234abc")


def test_a_restart_shows_what_fails_before_any_write(dsn, tmp_path):
    with redis_server() as redis:
        with Daemon(dsn, tmp_path, redis=redis.url) as daemon, daemon.client("shop") as cortex:
            follow_up(cortex)
            settle(cortex)
            wait_until(lambda: "Embedder fine" in view(daemon))
            assert "Redis fine" in view(daemon) and "Passages to embed 0" in view(daemon)
        redis.stop()
        embedder = FakeEmbedder("another")
        embedder.down = True
        with Daemon(dsn, tmp_path, embedder, redis=redis.url) as daemon, daemon.client("shop") as cortex:
            shown = view(daemon)
            assert "Embedder failing The fake embedder is down" in shown and "Redis failing" in shown
            assert "Passages to embed 2" in shown and "Start Redis" in shown
            assert "Cannot measure without the embedder" in wait_for(daemon, "Cannot measure", "?measure=1")

            token = cortex.post("/v1/tokens", {"name": "guest", "projects": ["shop"]}, NewToken).token
            guest = words(daemon.http.get("/ui/shop/health", headers={"Authorization": f"Bearer {token}"}))
            assert "Redis failing" in guest and str(redis.port) not in guest and "pgvector" not in guest

            redis.start()
            embedder.down = False
            wait_for(daemon, "Redis fine")
            wait_for(daemon, "Embedder fine")


def wait_for(daemon, text, query=""):
    view(daemon, query)
    return wait_until(lambda: text in (shown := view(daemon)) and shown)


def test_measuring_stops_no_counter_and_says_what_it_lacked(dsn, tmp_path):
    embedder = Slow()
    with Daemon(dsn, tmp_path, embedder) as daemon, daemon.client("shop") as cortex:
        follow_up(cortex)
        settle(cortex)
        embedder.stuck_on = "Backlog"
        cortex.write("knowledge", title="Backlog")
        shown = wait_for(daemon, "MRR@10", "?measure=1")
        assert "The index was unfinished: 1 passage" in shown and "Passages to embed 1" in shown
        embedder.stuck_on = None
        assert "The index was unfinished" in wait_for(daemon, "Passages to embed 0")
        assert "unfinished" not in wait_for(daemon, "MRR@10", "?measure=1")


def test_a_hanging_embedder_gets_an_answer(dsn, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "PATIENCE_SECONDS", 0.2)
    embedder = Slow()
    embedder.stuck_on = ""
    with Daemon(dsn, tmp_path, embedder) as daemon, daemon.client("shop") as cortex:
        follow_up(cortex)
        shown = view(daemon, "?measure=1")
        assert "Embedder failing" in shown and "is still loading, or does not answer" in shown
        assert daemon.http.get("/v1/projects/shop/eval").status_code == 503


@pytest.fixture
def own_postgres():
    with tempfile.TemporaryDirectory(prefix="cortex-test-") as folder:
        try:
            yield Path(folder)
        finally:
            cluster.stop(Path(folder))


def test_a_stopped_database_is_said_on_a_page_and_the_view_comes_back(own_postgres, tmp_path):
    with (
        Daemon(cluster.start(own_postgres, CACHE), tmp_path) as daemon,
        daemon.client("shop") as cortex,
        httpx.Client(base_url=daemon.url, trust_env=False, timeout=60) as browser,
    ):
        follow_up(cortex)
        browser.get(cortex.sign_in_path())
        cluster.stop(own_postgres)
        for client in (browser, daemon.http):
            reply = client.get("/ui/shop/health")
            # An open page puts the alert in place of all that it showed.
            assert (reply.status_code, 'role="alert"' in reply.text) == (503, True)
            assert "The database is unavailable" in words(reply)
        cluster.start(own_postgres, CACHE)
        wait_until(lambda: "Postgres fine" in words(browser.get("/ui/shop/health")))
