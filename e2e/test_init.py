"""`cortex init` with services of the user's own."""

import json
from pathlib import Path

from tests import servers
from tests.daemons import database


def test_a_dsn_is_saved_once_it_works_and_outlasts_the_shell(machine, wired):
    config = Path(machine.settings["CORTEX_HOME"], "config.toml")
    nowhere = f"postgresql://cortex@127.0.0.1:{servers.free_port()}/cortex"
    assert "did not start" in machine.cortex("init", wired.path, "--dsn", nowhere, check=False).stderr
    assert "dsn" not in config.read_text()

    with servers.postgres() as admin, database(admin) as dsn:
        machine.cortex("init", wired.path, "--client", "claude", "--dsn", dsn)
        assert servers.fetch_value(dsn, "SELECT key FROM memories") == wired.head
        machine.cortex("stop")
        found = json.loads(machine.cortex("search", "cards", "--json", cwd=wired.path).stdout)
        assert found["hits"][0]["id"] == servers.fetch_value(dsn, "SELECT id FROM memories")
        machine.cortex("stop")
