"""The chat model's path on a real Ollama. This shows that it runs, not how well a model answers."""

import json

import pytest

from e2e.harness.ollama import CHAT_MODEL, ollama
from tests.servers import wait_until
from tests.transcripts import ClaudeLog

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]
PROMPT = "The checkout service stores its orders in PostgreSQL."
REPLY = "Noted. Never retry a charge without an idempotency key."


def test_a_real_model_extracts_with_evidence_and_words_an_answer(machine):
    repo = machine.repo()
    log = ClaudeLog(machine.top / "talk.jsonl", repo.path)
    log.turn(PROMPT, REPLY)

    def run(*arguments):
        return json.loads(machine.cortex(*arguments, "--json", cwd=repo.path).stdout)

    def model_written():
        found = run("learn")["memories"] + run("recent")["memories"]
        return [memory for memory in found if memory["origin"] == "model"]

    with ollama(machine, CHAT_MODEL) as url:
        machine.configure(embed_model="none", llm_url=url, llm_model=CHAT_MODEL)
        machine.cortex("init", repo.path, "--client", "none")
        fact = run("remember", "Alice lives in Miami")
        machine.cortex("import", "transcripts", log.path, cwd=repo.path)
        run("reflect")
        for hit in wait_until(model_written, seconds=600):
            assert run("show", hit["id"])["body"].split('"')[1] in f"{PROMPT} {REPLY}"

        # On a busy machine a first try can run out of time, and gives quotes only.
        answer = wait_until(lambda: (reply := run("ask", "Where does Alice live?"))["phrased"] and reply, 300)
        assert "Miami" in answer["phrased"] and answer["citations"][0]["id"] == fact["id"]
