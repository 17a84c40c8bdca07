import json

import pytest

from e2e.harness import agents
from e2e.harness.model import Call


@pytest.mark.full
@pytest.mark.parametrize("client", ["codex", "gemini", "opencode"])
def test_the_client_reads_and_writes_through_the_config_that_init_wrote(machine, client):
    repo = machine.repo()
    machine.cortex("init", repo.path, "--client", client)
    search = Call("search_knowledge", query="cards")
    note = Call("add_knowledge", title="Refunds settle overnight", body="The bank batches them.")

    conversation = getattr(agents, client)(machine, repo.path, "Look around", [search, note])

    assert "Charge cards through the gateway" in conversation.result_of(search)
    assert "cortex-recall" in conversation.sent
    hits = json.loads(machine.cortex("search", "refunds", "--json", cwd=repo.path).stdout)["hits"]
    assert hits[0]["title"] == "Refunds settle overnight"
