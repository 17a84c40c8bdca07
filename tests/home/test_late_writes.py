"""A write that has waited in the spool never beats a newer one."""

import json
import socket
import time
import types

import pytest

from cortex_memory.home import spool as spooling
from cortex_memory.home.spool import Spool

COMMIT = {"repository": "shop", "sha": "c" * 40}


@pytest.fixture
def other(daemon, cortex, tmp_path):
    """Someone on another machine, whose calls deliver nothing of ours."""
    with daemon.client(cortex.project, home=tmp_path) as client:
        yield client


@pytest.fixture
def spool(daemon, cortex):
    return Spool(cortex.settings.home, daemon.url, cortex.project)


def feature(status, **more):
    return {"kind": "feature", "key": "refunds", "title": "Refunds", "status": status, **more}


@pytest.mark.parametrize("hours_ahead", [0, 3, -3])
def test_it_is_kept_as_a_revision_whatever_the_clients_clock_says(
    cortex, other, spool, monkeypatch, hours_ahead
):
    lead = hours_ahead * 3600
    clock = {"time": lambda: time.time() + lead, "time_ns": lambda: time.time_ns() + lead * 10**9}
    monkeypatch.setattr(spooling, "time", types.SimpleNamespace(**clock))
    other.write(**feature("planned"))
    other.write(**feature("planned", key="search"))
    time.sleep(0.5 if lead else 0)  # between differing clocks, order is known only to within a round trip
    spool.put("/memories", feature("in_progress", remaining=["Tests"]))
    for status in ("in_progress", "blocked"):
        spool.put("/memories", feature(status, key="search"))
    other.write(**feature("done"))

    refunds = cortex.memory("refunds")

    assert (refunds.status, refunds.remaining) == ("done", [])
    assert [old.fields["progress"] for old in cortex.revisions("refunds")] == ["in_progress", "planned"]
    assert cortex.memory("search").status == "blocked", "with no newer write, each is applied in its turn"


@pytest.mark.parametrize("seconds_ago", [60, -3600], ids=["as it was", "clock set back since"])
def test_a_file_of_the_first_release_is_judged_by_its_name(cortex, other, spool, seconds_ago):
    spool.folder.mkdir(parents=True)
    entry = {"route": "/memories", "body": feature("in_progress", request_id="r1")}
    file = spool.folder / f"{time.time_ns() - seconds_ago * 10**9:020}-0a1b2c3d.json"
    other.write(**feature("done"))
    for _ in range(2):  # as if the first reply was lost
        file.write_text(json.dumps(entry))
        assert (cortex.memory("refunds").status, len(cortex.revisions("refunds"))) == ("done", 1)


def test_it_yields_to_a_write_that_changed_nothing(cortex, other, spool):
    other.write(**feature("done"))
    spool.put("/memories", feature("in_progress"))
    other.write(**feature("done"))
    assert cortex.memory("refunds").status == "done"


def test_it_does_not_undo_a_forgetting_or_an_unpinning(cortex, other, spool):
    for key in ("forgotten", "unpinned"):
        other.write(**feature("planned", key=key, pinned=True))
        spool.put("/memories", feature("done", key=key, pinned=True))
    other.act("forget", "forgotten")
    other.act("pin", "unpinned", pinned=False)
    assert cortex.memory("forgotten").status == "forgotten"
    assert (cortex.memory("unpinned").status, cortex.memory("unpinned").pinned) == ("done", False)


def test_it_does_not_overwrite_the_successor_that_took_its_key(cortex, other, spool):
    old = other.write("decision", key="queue", title="Use Redis")
    new = other.write("decision", title="Use Postgres")
    spool.put("/memories", {"kind": "decision", "key": "queue", "title": "Use Redis 8"})
    other.supersede(old=[old.id], by=new.id)
    assert cortex.memory("queue").title == "Use Postgres"


def test_it_retires_nothing_that_was_written_since(cortex, other, spool):
    old = other.write("decision", key="queue", title="Use Redis")
    spool.put("/memories", {"kind": "decision", "title": "Use SQS", "supersedes": old.id})
    other.write("decision", key="queue", title="Use Postgres")
    assert {memory.title for memory in cortex.memories().memories} == {"Use SQS", "Use Postgres"}


@pytest.mark.parametrize(("origin", "what"), [("import", "Retry dropped calls"), ("agent", "Retry")])
def test_reasons_for_a_commit_are_not_lost_to_an_import_or_a_post_without_any(
    cortex, other, spool, origin, what
):
    spool.put("/memories", {"kind": "change", **COMMIT, "what": "Retry dropped calls", "risks": ["Slow"]})
    other.register_change(**COMMIT, what="Retry", origin=origin)
    change = cortex.memory(COMMIT["sha"])
    assert (change.what, change.risks) == (what, ["Slow"])


def test_an_older_checkpoint_does_not_replace_a_newer(cortex, other, spool):
    def hook(title):
        checkpoint = {"kind": "episode", "key": "checkpoint:s1", "title": title, "origin": "hook"}
        return {"event": "checkpoint", "session": "s1", "checkpoint": checkpoint}

    spool.put("/hooks", hook("Halfway"))
    other.send("/hooks", hook("Finished"))
    assert cortex.memory("checkpoint:s1").title == "Finished"


def test_a_frozen_daemon_is_asked_once_and_is_not_left_holding_the_write(daemon, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        with daemon.client(home=tmp_path, server=f"http://127.0.0.1:{frozen.getsockname()[1]}") as client:
            client.wait_at_most(1)
            assert not client.answers()
            assert client.write_or_spool("knowledge", title="Kept") is None
        frozen.setblocking(False)
        with frozen.accept()[0] as first:
            assert first.recv(20).startswith(b"GET /health")
        with pytest.raises(BlockingIOError):
            frozen.accept()


@pytest.mark.parametrize("news", [{"session": "s2"}, {"agent": "codex"}, {"pinned": True}])
def test_it_yields_to_a_write_that_changed_no_word(cortex, other, spool, news):
    other.write(**feature("done"))
    spool.put("/memories", feature("in_progress", pinned=False))
    newer = other.write(**feature("done", **news))
    assert (cortex.memory("refunds").status, cortex.memory("refunds").pinned) == ("done", newer.pinned)


def test_it_yields_to_a_reason_that_was_given_again(cortex, other, spool):
    other.register_change(**COMMIT, what="Retry", why="First")
    spool.put("/changes", COMMIT | {"what": "Retry", "why": "Second"})
    other.register_change(**COMMIT, what="Retry", why="First")
    assert cortex.memory(COMMIT["sha"]).body == "First"
