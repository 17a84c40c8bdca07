"""One bad item never stops a queue or is marked done, and status says what was set aside."""

import asyncio
import json

import pytest

from cortex_memory.daemon.features import health
from cortex_memory.daemon.features.facts import extraction
from cortex_memory.daemon.models.embedders import Ollama
from cortex_memory.daemon.models.encoder import Encoder
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.protocol.render import upkeep
from tests.chats import ONLY_THOUGHT, Raw, chat_server, refusal
from tests.daemons import Daemon, database, settle
from tests.embedders import FakeEmbedder
from tests.servers import free_port, wait_until


@pytest.fixture(scope="module")
def server():
    with chat_server() as server:
        yield server


@pytest.fixture(scope="module")
def daemon(admin_dsn, tmp_path_factory, server):
    home = tmp_path_factory.mktemp("daemon")
    with database(admin_dsn) as dsn, Daemon(dsn, home, llm_url=server.url) as daemon:
        yield daemon


@pytest.fixture
def model(server, daemon):
    server.requests = []
    yield server
    daemon.sql("DELETE FROM jobs WHERE kind = 'extract'")


def finds(request):
    """A model that finds "NAME runs on Linux." wherever it begins a text."""
    name = request["messages"][1]["content"].removeprefix("A talk").split()[0]
    fact = {"subject": name, "predicate": "runs on", "object": "Linux", "many": False}
    return {"facts": [fact | {"evidence": f"{name} runs on Linux."}], "lessons": []}


def talk(cortex, *names):
    """A conversation with one part for each name."""
    parts = [f"{name} runs on Linux.".ljust(extraction.WINDOW - 1) + "\n" for name in names]
    return cortex.write("episode", title="A talk", body="".join(parts))


def learned(cortex):
    cortex.reflect()
    wait_until(lambda: "extract" not in cortex.status().busy)
    return sorted(memory.subject for memory in cortex.memories().memories if memory.kind == "fact")


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        (ONLY_THOUGHT, "thinking"),
        ("Here is my answer", "not in the form"),
        (refusal(400, "Filtered: poison runs on Linux"), "refused"),
        (refusal(500, "The runner died"), "refused"),
        (refusal(403, "This model requires moderation, and the input was flagged"), "refused"),
        (refusal(408, "Timed out", Retry_After="7200"), "too long"),
    ],
)
def test_a_part_that_the_model_cannot_read_waits_and_stops_no_other(cortex, model, failure, reason):
    talk(cortex, "older")
    episode = talk(cortex, "before", "poison", "after")
    model.reply = lambda request: failure if "poison" in json.dumps(request) else finds(request)
    assert learned(cortex) == ["after", "before", "older"]
    [aside] = cortex.status().set_aside
    assert (aside.job, aside.parts, aside.memories) == ("extract", 1, [episode.id])
    assert reason in aside.reason and "poison" not in aside.reason
    assert not cortex.status().failing

    model.reply, model.requests = finds, []
    assert learned(cortex) == ["after", "before", "older", "poison"]
    assert len(model.requests) == 1 and not cortex.status().set_aside


def test_a_short_first_message_is_read_although_it_is_only_the_title(cortex, model):
    said = {"user": "billing runs on Linux.", "assistant": "Noted."}
    cortex.append("s1", [{"key": role, "role": role, "text": text} for role, text in said.items()])
    model.reply = finds
    assert learned(cortex) == ["billing"]


def test_thinking_is_turned_off_or_else_given_room(cortex, model):
    talk(cortex, "billing")
    model.reply = lambda request: finds(request) if request["max_tokens"] > 2000 else ONLY_THOUGHT
    assert learned(cortex) == ["billing"]
    assert model.requests[0]["reasoning_effort"] == "none"


def test_a_server_that_refuses_everything_blames_no_part(cortex, model):
    talk(cortex, "billing")
    model.reply = refusal(400, "json_schema is not supported")
    cortex.reflect()
    assert "json_schema" in wait_until(lambda: cortex.status().failing)["extract"]
    assert not cortex.status().set_aside
    model.reply = finds
    assert learned(cortex) == ["billing"]


def test_a_long_rate_limit_puts_the_job_off_for_that_long(cortex, daemon, model):
    talk(cortex, "billing")
    model.reply = refusal(429, "Daily limit", Retry_After="7200")
    cortex.reflect()
    assert "429" in wait_until(lambda: cortex.status().failing)["extract"]
    assert daemon.sql("SELECT FROM jobs WHERE kind = 'extract' AND run_at > now() + interval '1 hour'")


def embeds(request):
    if any("poison" in text for text in request["input"]):
        return Raw(500, {"error": "failed to encode response: json: unsupported value: NaN"})
    return Raw(200, {"embeddings": [FakeEmbedder().vector(text) for text in request["input"]]})


@pytest.fixture
def ollama():
    with chat_server() as server:
        server.path, server.reply = "/api/embed", embeds
        yield server


def test_a_text_that_ollama_fails_on_is_set_aside(dsn, tmp_path, ollama):
    with Daemon(dsn, tmp_path, ollama=ollama.url, embed_model="m") as daemon, daemon.client() as cortex:
        titles = ["car one", "poison car", "car two"]
        cortex.import_lines("\n".join(json.dumps({"kind": "knowledge", "title": t}) for t in titles).encode())
        wait_until(lambda: cortex.status().set_aside)
        settle(cortex)
        assert {hit.title for hit in cortex.search("automobile").hits} == {"car one", "car two"}
        [poison] = (memory for memory in cortex.memories().memories if "poison" in memory.title)
        [line] = map(upkeep.set_aside, cortex.status().set_aside)
        assert poison.id in line and "reindex" in line

        ollama.reply = lambda request: embeds({"input": ["car"] * len(request["input"])})
        cortex.reindex()
        settle(cortex)
        assert not cortex.status().set_aside and not cortex.status().unembedded


def test_an_ollama_that_fails_on_every_text_blames_none(ollama):
    async def embed_during_outage():
        encoder = Encoder(Ollama(ollama.url, "m"))
        space = await encoder.space()
        ollama.reply = refusal(500, "out of memory")
        await encoder.passages(["car one", "car two"], space)

    with pytest.raises(ModelDown, match="out of memory"):
        asyncio.run(embed_during_outage())


def test_a_failing_redis_that_is_turned_off_is_heard_of_no_more(dsn, tmp_path):
    absent = f"redis://127.0.0.1:{free_port()}"
    with Daemon(dsn, tmp_path, redis=absent) as daemon, daemon.client("shop") as cortex:
        cortex.register_change(repository="shop", sha="abc1234", what="Retry")
        wait_until(lambda: "publish" in cortex.status().failing)
    with Daemon(dsn, tmp_path) as daemon, daemon.client("shop") as cortex:
        assert not cortex.status().failing and "publish" not in cortex.status().busy
        checks = daemon.run(health.run(daemon.services))
        assert all(check.ok and "publish" not in check.found for check in checks)
        # Another daemon of the same database still has the events to send.
        with Daemon(dsn, tmp_path / "other", redis=absent):
            wait_until(lambda: "publish" in cortex.status().failing)
