"""The second promise: what the release stored opens, whole. Today's code may add fields and rows."""

import asyncio
import hashlib
import json

from cortex_memory.daemon.postgres import archive
from cortex_memory.daemon.postgres.pool import connect
from tests.daemons import TOKEN, Daemon
from tests.processes import Home
from tests.released import release


def holds(new, old):
    if isinstance(old, dict) and isinstance(new, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    return new == old


def missing(old_rows, new_rows):
    assert old_rows
    return [old for old in old_rows if not any(holds(new, old) for new in new_rows)]


def lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def assert_exported_part_is_whole(http, top):
    assert missing(lines((top / "export.jsonl").read_text("utf-8")), lines(http.get("/export").text)) == []
    memories = json.loads((top / "store.json").read_text())["memories"]
    assert missing(memories, [http.get(f"/memories/{each['id']}").json() for each in memories]) == []
    hits = http.post("/search", json={"query": "gateway drops calls"}).json()["hits"]
    assert "Retry dropped charges" in [hit["title"] for hit in hits]
    # The key still leads to its memory, which can be revised.
    revised = http.post(
        "/memories", json={"kind": "feature", "key": "refunds", "title": "All refunds"}
    ).json()
    assert (revised["revision"], revised["remaining"]) == (2, ["Tests"])


def assert_store_is_whole(server, token, top):
    store = json.loads((top / "store.json").read_text())
    with release.project_at(server, store["token"]) as http:  # a named token that the release made
        assert missing(store["events"], http.get("/events").json()["events"]) == []
        assert missing(store["audit"], http.get("/audit?limit=200").json()["entries"]) == []
    with release.project_at(server, token) as http:
        assert_exported_part_is_whole(http, top)


def assert_spool_is_delivered(cortex):
    assert cortex.memory("spooled").title == "Written during an outage"
    assert cortex.memory("5b001ed").what == "Made in an outage"
    assert "spooled" in [episode.session for episode in cortex.memories(kind=["episode"]).memories]
    assert list(cortex.settings.home.glob("spool/*/*/[0-9]*")) == []


def test_its_backup_restores(kept, dsn, tmp_path):
    async def restore():
        async with connect(dsn) as db:
            await archive.load(db, kept / "backup.zip")

    asyncio.run(restore())
    with Daemon(dsn, tmp_path) as daemon:
        assert_store_is_whole(daemon.url, TOKEN, kept)


def test_its_export_imports(kept, daemon, cortex):
    assert cortex.import_lines((kept / "export.jsonl").read_bytes()).refused == []
    with release.project_at(daemon.url, TOKEN, cortex.project) as http:
        assert_exported_part_is_whole(http, kept)


def test_its_spool_is_delivered(kept, daemon, cortex):
    folder = cortex.settings.home / "spool" / hashlib.sha256(daemon.url.encode()).hexdigest()[:16]
    folder.mkdir(parents=True)
    (kept / "spool").rename(folder / cortex.project)
    assert_spool_is_delivered(cortex)


def test_a_home_that_the_released_daemon_filled_opens_in_place(released_code, tmp_path):
    with Home(tmp_path / "home") as home:
        release.live_with(released_code, tmp_path, home)
        token = (home.path / "token").read_text().strip()
        home.cortex("start")
        assert_store_is_whole(home.settings.server, token, tmp_path)
        with home.client() as cortex:
            assert_spool_is_delivered(cortex)
