import json

import httpx
import pytest

from e2e.harness.ollama import MODEL, ollama
from tests.servers import wait_until


@pytest.mark.full
@pytest.mark.timeout(900)
def test_ollama_finds_a_change_that_shares_no_word_with_the_query(machine):
    repo = machine.repo()
    wanted = repo.commit("Let customers sign in with a password")
    repo.commit("Compress product photos")
    machine.configure(embed_model=MODEL)

    def search():
        return json.loads(
            machine.cortex("search", "user login authentication", "--json", cwd=repo.path).stdout
        )

    with ollama(machine) as url:
        machine.cortex("init", repo.path, "--client", "none", "--ollama", url)
        reply = wait_until(lambda: (found := search())["hits"] and not found["notices"] and found)
        assert reply["hits"][0]["key"] == wanted
        assert [model["name"] for model in httpx.get(f"{url}/api/ps").json()["models"]] == [f"{MODEL}:latest"]
