"""Answers and extraction, with a stand-in for the chat model."""

import pytest

from cortex_memory.daemon.features.facts import extraction
from cortex_memory.daemon.store import jobs, projects
from cortex_memory.daemon.store.write import writing
from cortex_memory.protocol.render import answers
from tests.chats import chat_server
from tests.daemons import Daemon, database
from tests.servers import wait_until

BUDGET = 5000
SAID = "user: Billing runs on\nPython 3.12 now.\nassistant: Never retry a charge without an idempotency key."
FACT = {
    "evidence": "Billing runs on Python 3.12 now.",
    "subject": "billing",
    "predicate": "runs on",
    "object": "Python 3.12",
    "many": False,
}
LESSON = {
    "evidence": "Never retry a charge without an idempotency key.",
    "lesson": "Never retry a charge blindly",
}


@pytest.fixture(scope="module")
def server():
    with chat_server() as server:
        yield server


@pytest.fixture(scope="module")
def daemon(admin_dsn, tmp_path_factory, server):
    settings = {"llm_url": f"{server.url}/v1", "llm_daily_tokens": BUDGET}
    with database(admin_dsn) as dsn, Daemon(dsn, tmp_path_factory.mktemp("daemon"), **settings) as daemon:
        yield daemon


@pytest.fixture
def model(server, daemon):
    daemon.sql("DELETE FROM model_usage")
    server.reply, server.requests = None, []
    return server


@pytest.fixture
def miami(cortex):
    return cortex.write("fact", subject="Alice", predicate="lives in", object="Miami")


def used(daemon):
    return daemon.sql("SELECT tokens FROM model_usage")[0]["tokens"]


def test_the_model_words_an_answer_and_no_proxy_hears_of_it(cortex, daemon, model, miami, monkeypatch):
    model.reply = {"answer": "In Miami.", "sources": [1]}
    with chat_server() as proxy:
        for name in ("HTTP_PROXY", "ALL_PROXY", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        answer = cortex.ask("Where does Alice live?")
    assert (answer.phrased, answer.citations[0].id, proxy.requests) == ("In Miami. [1]", miami.id, [])
    [request] = model.requests
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["answer", "sources"]
    assert used(daemon) == 100


@pytest.mark.parametrize(
    ("reply", "cause", "cost"),
    [
        (None, "answered 404", 0),
        ("In Miami.", "not in the form", 100),
        ({"answer": "In Paris.", "sources": [7]}, "cites", 100),
        ({"answer": "In Paris.", "sources": []}, "cites", 100),
    ],
)
def test_a_failing_model_leaves_the_quotes(cortex, daemon, model, miami, reply, cause, cost):
    model.reply = reply
    answer = cortex.ask("Where does Alice live?")
    assert not answer.phrased and answer.citations[0].quote == "Alice lives in Miami"
    assert cause in answer.notices[0] and used(daemon) == cost


def test_the_model_is_not_asked_what_nothing_records(cortex, model, miami):
    assert answers.answer(cortex.ask("Which kernel?")) == "Nothing recorded answers this."
    assert not model.requests


def extract(daemon, cortex):
    """Runs the job until it is done or put off, and gives what is left of it."""
    pool = daemon.services.pool
    project = daemon.run(projects.find(pool, cortex.project))
    daemon.run(jobs.enqueue(pool, project, ["extract"]))
    busy = "run_at <= now() OR lease IS NOT NULL"
    job = "SELECT run_at, error FROM jobs WHERE project_id = $1 AND kind = 'extract'"
    while daemon.run(jobs.run_next(daemon.services, "extract", extraction.extract)):
        pass
    wait_until(lambda: not daemon.sql(f"{job} AND ({busy})", project.id))
    return daemon.sql(job, project.id)


def written(cortex):
    return sorted((m for m in cortex.memories().memories if m.origin == "model"), key=lambda m: m.title)


def test_only_findings_with_true_evidence_are_kept(cortex, daemon, model):
    episode = cortex.write("episode", title="Billing", body=SAID, session="s1", at="2025-03-01")
    invented = FACT | {"evidence": "Billing runs on Python 2.7 now.", "object": "Python 2.7"}
    model.reply = {
        "facts": [FACT, invented, FACT | {"object": "Ruby"}, FACT | {"predicate": " "}],
        "lessons": [LESSON, LESSON | {"lesson": "Always push straight to production"}],
    }
    assert not extract(daemon, cortex)
    [fact], [lesson] = written(cortex), cortex.memories(status="proposed").memories
    cortex.post(f"/memories/{lesson.id}/restore", {}, dict)
    assert (lesson.title, fact.title) == (LESSON["lesson"], "billing runs on Python 3.12")
    assert (fact.at, fact.session, fact.body) == (episode.at, "s1", f'Evidence: "{FACT["evidence"]}"')
    assert cortex.context().text.count("model-written") == 2
    cited = daemon.sql("SELECT source FROM links WHERE target = $1 AND type = 'derived_from'", episode.id)
    assert {row["source"] for row in cited} == {fact.id, lesson.id}


def test_a_conversation_is_read_once_and_a_forgotten_finding_stays_forgotten(cortex, daemon, model):
    long = SAID + "\nuser: and so on" * (extraction.WINDOW // 10)
    cortex.write("episode", key="talk", title="Billing", body=long)
    model.reply = {"facts": [FACT], "lessons": []}
    extract(daemon, cortex)
    [fact] = written(cortex)

    async def forget():
        async with writing(daemon.services, cortex.project, "test") as write:
            await write.amend(fact, "forgotten", retired="forgotten")

    daemon.run(forget())
    cortex.write("episode", key="talk", title="Billing", body=f"{long}\n{SAID}")
    extract(daemon, cortex)
    assert "".join(request["messages"][1]["content"] for request in model.requests) == f"{long}\n{SAID}"
    assert len(model.requests) == 3 and not written(cortex)


def test_reflect_sets_the_model_to_work_unless_it_is_a_dry_run(cortex, daemon, api, model):
    cortex.write("episode", title="Billing", body=SAID)
    model.reply = {"facts": [FACT], "lessons": []}
    assert api("POST", "/reflect", json={"dry_run": True}).is_success
    assert not daemon.sql("SELECT FROM jobs WHERE kind = 'extract'") and not model.requests
    api("POST", "/reflect", json={})
    wait_until(lambda: written(cortex))


def test_a_spent_budget_stops_the_model_until_the_next_day(cortex, daemon, model, miami):
    cortex.write("episode", title="Billing", body=SAID)
    daemon.sql("INSERT INTO model_usage VALUES ((now() AT TIME ZONE 'UTC')::date, $1)", BUDGET - 50)
    assert "CORTEX_LLM_DAILY_TOKENS" in cortex.ask("Where does Alice live?").notices[0]
    [job] = extract(daemon, cortex)
    assert (job["run_at"].hour, job["error"], model.requests) == (0, None, [])

    daemon.sql("UPDATE model_usage SET day = day - 1")
    model.reply = {"facts": [FACT], "lessons": []}
    extract(daemon, cortex)
    assert len(written(cortex)) == 1
