import shutil

import pytest

from cortex_memory.client.api import Cortex
from cortex_memory.home.spool import Spool
from cortex_memory.protocol.errors import Unauthorized, Unavailable
from tests.daemons import Daemon
from tests.servers import free_port

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def test_a_spooled_write_is_redacted_and_delivered_once(daemon, cortex):
    home, away = cortex.settings.home, f"http://127.0.0.1:{free_port()}"
    doomed = {"supersedes": "m_missing", "alternatives": (KEY,), "tags": {KEY}}
    with daemon.client(cortex.project, home=home, server=away) as offline:
        assert offline.write_or_spool("knowledge", title=f"Rotate {KEY}") is None
        assert offline.write_or_spool("decision", title="Refused later", **doomed) is None
        with pytest.raises(Unavailable, match="cortex start"):
            offline.status()
    kept, spool = Spool(home, away, cortex.project), Spool(home, daemon.url, cortex.project)
    assert KEY not in "".join(path.read_text() for path in kept.waiting())
    assert cortex.status().memories == 0, "a write goes only to the server that it was meant for"

    for _ in range(2):  # as if the first delivery's reply was lost
        shutil.copytree(kept.folder, spool.folder, dirs_exist_ok=True)
        assert cortex.status().memories == 1
        assert spool.waiting() == []
    [refused] = spool.folder.glob("*.refused")
    assert "Refused later" in refused.read_text()


def test_a_write_that_cannot_be_spooled_says_that_it_is_not_saved(daemon, tmp_path):
    (tmp_path / "spool").touch()
    with (
        daemon.client(home=tmp_path, server=f"http://127.0.0.1:{free_port()}") as offline,
        pytest.raises(Unavailable, match=r"Not saved.*CORTEX_HOME"),
    ):
        offline.write_or_spool("knowledge", title="Nowhere to go")


@pytest.mark.parametrize("token", ["pasted\u2026", "two\nlines"])
def test_a_mangled_token_is_named_and_not_taken_for_an_outage(daemon, token):
    with (
        Cortex("shop", server=daemon.url, token=token) as cortex,
        pytest.raises(Unauthorized, match="CORTEX_TOKEN"),
    ):
        cortex.write_or_spool("knowledge", title="Refused")


def test_a_spooled_write_that_breaks_the_daemon_waits_and_blocks_no_other_call(dsn, tmp_path):
    with Daemon(dsn, tmp_path) as daemon, daemon.client() as cortex:
        daemon.sql("ALTER TABLE memories ADD CHECK (title <> 'Poison')")
        spool = Spool(tmp_path, daemon.url, cortex.project)
        spool.put("/memories", {"kind": "knowledge", "title": "Poison"})
        spool.put("/memories", {"kind": "knowledge", "key": "behind", "title": "Behind it"})
        (spool.folder / "0-damaged.json").write_text("{}")
        assert cortex.write("knowledge", title="Fine").title == "Fine"
        assert len(spool.waiting()) == 1
        assert cortex.memory("behind")
