import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.daemons import Daemon, settle
from tests.embedders import FakeEmbedder
from tests.servers import wait_until


def note(cortex, title, **fields):
    return cortex.write("knowledge", title=title, **fields)


def titles(cortex, query):
    return [hit.title for hit in cortex.search(query).hits]


def embedded(cortex):
    wait_until(lambda: not cortex.search("anything").notices and not cortex.status().unembedded)


class OllamaHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        model = self.server.model
        model.seen += texts
        status = 404 if model.down else 400 if any("dense" in text for text in texts) else 200
        body = json.dumps({"embeddings": [model.vector(text.partition(": ")[2]) for text in texts]}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def ollama():
    """A mock that refuses any batch with the word "dense" in it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), OllamaHandler) as server:
        server.model, server.url = FakeEmbedder(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_a_write_outlives_a_broken_embedder_and_a_restart(dsn, tmp_path):
    broken = FakeEmbedder()
    broken.down = True
    with Daemon(dsn, tmp_path, broken) as daemon, daemon.client("p") as cortex:
        note(cortex, "The car broke")
        found = cortex.search("car")
        assert [hit.title for hit in found.hits] == ["The car broke"]
        assert found.notices == ["Keyword search only. The fake embedder is down."]
        wait_until(lambda: cortex.status().failing)
        assert cortex.status().unembedded == 1
    with Daemon(dsn, tmp_path) as daemon, daemon.client("p") as cortex:
        embedded(cortex)
        assert titles(cortex, "automobile") == ["The car broke"]


def test_search_does_not_wait_for_a_model_that_never_loads(dsn, tmp_path):
    class Hanging(FakeEmbedder):
        async def embed(self, texts):
            await asyncio.Event().wait()

    with Daemon(dsn, tmp_path, Hanging()) as daemon, daemon.client() as cortex:
        note(cortex, "The car broke")
        found = cortex.search("car")
        assert len(found.hits) == 1 and "still loading" in found.notices[0]


def test_a_missing_model_folder_is_named(dsn, tmp_path):
    with (
        Daemon(dsn, tmp_path, embed_model=str(tmp_path), cache=tmp_path / "c") as daemon,
        daemon.client() as cortex,
    ):
        note(cortex, "The car broke")
        wait_until(lambda: f"{tmp_path} did not load" in cortex.search("car").notices[0])


def test_only_like_vectors_are_compared_and_a_new_model_resumes(dsn, tmp_path):
    class Tiring(FakeEmbedder):
        async def embed(self, texts):
            self.down = len(texts) > 1 and len(self.seen) > 20
            return await super().embed(texts)

    with Daemon(dsn, tmp_path, FakeEmbedder("a")) as daemon, daemon.client("p") as cortex:
        for n in range(40):
            note(cortex, f"car {n}", at=f"{1980 + n}-01-01T00:00:00Z")
        settle(cortex)
    with Daemon(dsn, tmp_path, Tiring("b")) as daemon, daemon.client("p") as cortex:
        wait_until(lambda: cortex.status().failing)
        assert (cortex.status().embedder, cortex.status().unembedded) == ("b", 24)
        found = cortex.search("automobile", limit=100).hits
        assert {hit.title for hit in found} == {f"car {n}" for n in range(24, 40)}  # the newest
    with Daemon(dsn, tmp_path, FakeEmbedder("b")) as daemon, daemon.client("p") as cortex:
        embedded(cortex)
        assert len(cortex.search("automobile", limit=100).hits) == 40
        assert sum(text.startswith("car ") for text in daemon.embedder.seen) == 24


def test_unchanged_passages_keep_their_vectors(daemon, cortex):
    body = "An opening that stays as it was.\n" * 40
    note(cortex, "Long", key="k", body=f"{body}first ending")
    settle(cortex)
    daemon.embedder.seen.clear()
    note(cortex, "Long", key="k", body=f"{body}second ending by the doctor")
    settle(cortex)
    assert [text.endswith("doctor") for text in daemon.embedder.seen if "opening" in text] == [True]
    assert titles(cortex, "physician") == ["Long"]


def test_ollama_refusing_one_text_stops_no_other(dsn, tmp_path, ollama):
    with Daemon(dsn, tmp_path, ollama=ollama.url) as daemon, daemon.client() as cortex:
        lines = [{"kind": "knowledge", "title": f"car {n}"} for n in range(19)]
        lines.insert(7, {"kind": "knowledge", "title": "dense car " * 70})
        cortex.import_lines("\n".join(map(json.dumps, lines)).encode())
        embedded(cortex)
        assert len(cortex.search("automobile", limit=100).hits) == 19
        assert {"search_query: automobile", "search_document: car 3"} <= set(ollama.model.seen)
        assert sum("dense" in text for text in ollama.model.seen) <= 5
        ollama.model.down = True
        assert "ollama pull nomic-embed-text" in cortex.search("car").notices[0]


def test_vectors_may_change_size_under_a_running_daemon(dsn, tmp_path, ollama):
    with Daemon(dsn, tmp_path, ollama=ollama.url) as daemon, daemon.client() as cortex:
        note(cortex, "The car broke")
        for size in (384, 768, 3072):
            ollama.model.dimensions = size
            embedded(cortex)
            assert titles(cortex, "automobile") == ["The car broke"]
            assert daemon.sql("SELECT vector_dims(vector) FROM passages")[0][0] == size
        ollama.model.dimensions = 20_000
        note(cortex, "Still stored")
        wait_until(lambda: any("1 to 16000" in notice for notice in cortex.search("stored").notices))
        assert titles(cortex, "stored") == ["Still stored"]


def test_a_small_project_gets_full_pages_beside_a_large_one(daemon, cortex):
    with daemon.client() as large:
        large.import_lines(
            "".join(f'{{"kind": "knowledge", "title": "car {n}"}}\n' for n in range(300)).encode()
        )
        own = {note(cortex, f"car among many other words, number{n}").id for n in range(30)}
        settle(large)
    settle(cortex)
    ten, twenty = ([hit.id for hit in cortex.search("automobile", limit=limit).hits] for limit in (10, 20))
    assert len(set(twenty) & own) == 20 and twenty[:10] == ten


def test_reindex_restores_what_was_derived(daemon, cortex, cli):
    lost = note(cortex, "The car broke")
    settle(cortex)
    daemon.sql("UPDATE passages SET terms = '', vector = NULL WHERE memory_id = $1", lost.id)
    daemon.sql("DELETE FROM headings WHERE memory_id = $1", lost.id)
    daemon.sql("DELETE FROM index_rows WHERE memory_id = $1", lost.id)
    assert titles(cortex, "car") == []
    assert "Reindexed 1 memory" in cli("reindex").stdout
    settle(cortex)
    assert titles(cortex, "car") == titles(cortex, "automobile") == ["The car broke"]
