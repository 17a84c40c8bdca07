from dataclasses import replace
from datetime import UTC, datetime

import pytest

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.search.pipeline import search
from cortex_memory.daemon.store import projects
from cortex_memory.protocol.search import SearchIn
from tests.daemons import Daemon, database, settle

SHA = "3f2a9c1d" * 5


def note(cortex, title, **fields):
    return cortex.write("knowledge", title=title, **fields)


def titles(cortex, query="", **fields):
    return [hit.title for hit in cortex.search(query, **fields).hits]


@pytest.fixture(scope="module")
def keyword_daemon(admin_dsn, tmp_path_factory):
    with (
        database(admin_dsn) as dsn,
        Daemon(dsn, tmp_path_factory.mktemp("plain"), embed_model="none") as plain,
    ):
        yield plain


@pytest.fixture
def plain(keyword_daemon):
    """A client of a daemon that has no embedder."""
    with keyword_daemon.client() as client:
        yield client


def test_an_empty_project_has_nothing_recorded(cortex):
    found = cortex.search("anything at all", paths=["a.py"])
    assert (found.hits, found.weak) == ([], True)


def test_a_question_needs_only_some_of_its_words(plain):
    note(plain, "Chose Postgres for JSONB")
    note(plain, "Deploys happen on Fridays")
    assert titles(plain, "why did we pick postgres over mongo?") == ["Chose Postgres for JSONB"]


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ({"title": "Rotate keys", "paths": ["src/auth/token_store.py"]}, "token_store"),
        ({"title": "Cache getUserById"}, "user by id"),
        ({"title": "Cache getUserById"}, "get_user_by_id"),
        ({"title": "Never pass --no-verify"}, "--no-verify"),
        ({"title": "The parser is in C++"}, "C++"),
        ({"title": "Returns Vec<String>"}, "string"),
        ({"title": "Patched CVE-2023-38545"}, "38545"),
        ({"title": "Le résumé est généré"}, "resume"),
        ({"title": "数据库迁移失败后回滚"}, "迁移"),
        ({"title": "数据库迁移失败后回滚"}, "迁移回滚"),
        ({"title": "Kubernetes restarts the worker"}, "kuberentes"),
        ({"title": "Tagged", "tags": ["billing"]}, "billing"),
        ({"title": "Long", "body": "Filler goes on and on.\n" * 2200 + "The vault code is zebra."}, "zebra"),
    ],
)
def test_keywords_find(plain, stored, query):
    note(plain, "The loader is in C")
    note(plain, **stored)
    found = plain.search(query)
    assert [hit.title for hit in found.hits] == [stored["title"]]
    assert not found.weak


@pytest.mark.parametrize(
    "query", ["don't", "a & (b", "100%", "???", "'; --", "\\", "a:*|!b", "in 2999", "/", "."]
)
def test_a_query_is_never_syntax(cortex, query):
    note(cortex, "Unrelated")
    settle(cortex)
    assert cortex.search(query).weak


@pytest.mark.parametrize("query", ["don't", "Don\u2019t", "do not"])
def test_stop_words_alone_find_the_title_that_holds_them(plain, query):
    wanted = "Do not retry" if query == "do not" else "Workers don't retry"
    for title in ("Workers don't retry", "Do not retry", "London tariffs", "Undo notes"):
        note(plain, title)
    found = plain.search(query)
    assert ([hit.title for hit in found.hits], found.weak) == ([wanted], False)


def test_huge_odd_text_is_stored_and_found(plain):
    distinct = " ".join(f"w{n:x}z" for n in range(20_000))
    note(plain, "Odd", body=f"{distinct} {'QUJD' * 20_000} needle")
    [hit] = plain.search("needle").hits
    assert "needle" in hit.snippet and len(hit.snippet) < 300


def test_vectors_find_other_words(cortex):
    note(cortex, "The car is slow")
    note(cortex, "Deploys happen on Fridays")
    settle(cortex)
    [first, *_] = cortex.search("sluggish automobile", explain=True).hits
    assert first.title == "The car is slow"
    assert first.signals["vectors"] > 0 and "keywords" not in first.signals
    assert sum(first.signals.values()) == pytest.approx(first.score, abs=0.01)
    assert titles(cortex, "sluggish automobile", fusion="rrf")[0] == "The car is slow"


def test_a_sha_finds_its_commit_before_those_that_cite_it(cortex):
    amended = {"type": "commit", "value": "abcdef12" * 5}
    cortex.register_change(repository="r", sha=SHA, what="Add retries", anchors=[amended])
    cortex.register_change(repository="r", sha="b" * 40, what=f"Revert {SHA[:7]}")
    for query in (SHA, SHA[:7].upper(), f"why was {SHA[:7]} reverted?", "abcdef1"):
        found = cortex.search(query)
        assert (found.hits[0].sha, found.weak) == (SHA, False)


def test_paths_are_a_signal_and_follow_renames(daemon, cortex):
    note(cortex, "Retry the gateway", paths=["old/pay.py"])
    note(cortex, "Retry the mailer", paths=["mail.py"])
    daemon.sql(
        "INSERT INTO aliases SELECT project_id, 'path', a, b FROM projects, (VALUES "
        "('old/pay.py', 'mid/pay.py'), ('mid/pay.py', 'new/billing.py')) v (a, b) WHERE name = $1",
        cortex.project,
    )
    assert titles(cortex, "retry", paths=["new/billing.py"]) == ["Retry the gateway", "Retry the mailer"]
    assert titles(cortex, "retry", paths=["mail.py"]) == ["Retry the mailer", "Retry the gateway"]
    for path in ("new/billing.py", "old", "old/pay.py"):
        assert titles(cortex, paths=[path]) == titles(cortex, "retry", under=path) == ["Retry the gateway"]
    assert titles(cortex, "pay.py")[0] == "Retry the gateway"


def test_filters_apply_before_the_cut(cortex):
    noise = "".join(f'{{"kind": "knowledge", "title": "cache cache {n}"}}\n' for n in range(400))
    cortex.import_lines(noise.encode())
    fields = {"category": "gotcha", "branch": "topic", "agent": "codex", "paths": ["web/a.js"]}
    title = "A long note that names the cache only in passing"
    note(cortex, title, at="2020-05-01T12:00:00Z", **fields)
    cortex.write("decision", title="Drop the cache layer for good", choice="Drop it")
    assert titles(cortex, "cache", kinds=["decision"]) == ["Drop the cache layer for good"]
    only = [{"category": "gotcha"}, {"branch": "topic"}, {"agent": "codex"}, {"under": "./web/"}]
    for narrow in (*only, {"until": "2021-01-01"}, {"since": "2020-04-01", "until": "2020-06-01"}):
        assert titles(cortex, "cache", **narrow) == [title]
    assert len(titles(cortex, "cache", limit=100)) == 100


def test_what_was_superseded_is_history(cortex):
    old = note(cortex, "We install with npm", at="2024-01-01T00:00:00Z")
    assert titles(cortex, "install") == ["We install with npm"]
    note(cortex, "We install with pnpm", at="2025-01-01T00:00:00Z", supersedes=old.id)
    assert titles(cortex, "install") == ["We install with pnpm"]
    assert titles(cortex, "install", as_of="2024-06-01T00:00:00Z") == ["We install with npm"]
    assert len(titles(cortex, "install", history=True)) == 2


def test_a_revision_replaces_the_old_words(plain):
    note(plain, "Timeout", key="t", body="Filler line here.\n" * 200 + "walrus")
    assert titles(plain, "walrus") == ["Timeout"]
    note(plain, "Timeout", key="t", body="narwhal")
    assert (titles(plain, "walrus"), titles(plain, "narwhal")) == ([], ["Timeout"])


def test_a_day_in_the_query_is_the_callers_day(plain):
    note(plain, "Deploy early", at="2025-03-10T00:30:00+09:00")
    note(plain, "Deploy older", at="2025-03-09T03:00:00+09:00")
    assert titles(plain, "deploy yesterday", now="2025-03-11T10:00:00+09:00")[0] == "Deploy early"
    assert titles(plain, "deploy on March 9", now="2025-03-11T10:00:00+09:00")[0] == "Deploy older"


def test_a_decision_stands_above_commits_and_talk(cortex):
    now = datetime.now(UTC).isoformat()
    lines = (
        f'{{"kind": "change", "repository": "r", "sha": "{n:040x}", "what": "session cache: tweak {n}", '
        f'"origin": "import", "at": "{now}"}}\n'
        for n in range(1, 600)
    )
    cortex.import_lines("".join(lines).encode())
    cortex.write("episode", title="Chat", body="user: session cache?\nassistant: The session cache is hot.")
    cortex.write(
        "decision",
        title="Keep the session cache in Redis",
        context="Workers restart often, and an in-process store loses every login when they do.",
        choice="Redis with a one-day expiry",
        at="2021-01-01T00:00:00Z",
    )
    settle(cortex)
    assert cortex.search("session cache").hits[0].kind == "decision"


def test_a_write_through_one_daemon_is_found_at_once_through_another(dsn, tmp_path):
    with (
        Daemon(dsn, tmp_path / "a") as a,
        Daemon(dsn, tmp_path / "b") as b,
        a.client("shared") as writer,
        b.client("shared") as reader,
    ):
        for title, query in (("The car broke", "automobile"), ("Call a doctor", "physician")):
            note(writer, title)
            assert titles(reader, title)[0] == title
            settle(writer)
            assert titles(reader, query)[0] == title


def test_weak_comes_from_evidence_not_rank(cortex):
    note(cortex, "The payment gateway drops calls under load")
    settle(cortex)
    assert not cortex.search("why does the gateway drop calls?").weak
    off_topic = cortex.search("which oven temperature suits banana bread, and what load of flour?")
    assert off_topic.weak and len(off_topic.hits) == 1


def test_a_reranker_reorders_and_its_failure_is_a_notice(daemon, cortex):
    class Reranker:
        async def score(self, query, passages):
            if "fail" in query:
                raise ModelDown("It is down.")
            return [20.0 * ("passing" in passage) for passage in passages]

    def ask(text):
        services = replace(daemon.services, reranker=Reranker())
        project = daemon.run(projects.find(services.pool, cortex.project))
        return daemon.run(search(services, project, SearchIn(query=text, limit=1)))

    note(cortex, "Cache")
    note(cortex, "A note that names the cache in passing")
    settle(cortex)
    assert [hit.title for hit in ask("cache").hits] == ["A note that names the cache in passing"]
    failed = ask("cache fail")
    assert (failed.hits[0].title, failed.notices) == ("Cache", ["Not reranked. It is down."])
