import re
import uuid

import pytest

from cortex_memory.daemon.auth.callers import OWNER, Caller, RateLimited, Rates
from cortex_memory.home.tokens import daemon_token, save_token
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import Conflict, Forbidden, Unauthorized
from cortex_memory.protocol.teams import Audit, NewToken, Scope

# What any token may call, since the reply holds only what is its own.
SHARED = {("GET", "/v1/caller"), ("GET", "/v1/projects"), ("POST", "/v1/search"), ("POST", "/v1/sign-ins")}
# The POST routes that only read. One that is added here must change nothing.
QUESTIONS = {"/search", "/context", "/trails", "/commits/unknown", "/cautions", "/ask"}
PROJECT = "/v1/projects/{project}"


@pytest.fixture
def token(cortex):
    def make(*projects, writes=False):
        ask = {"name": uuid.uuid4().hex, "projects": projects or [cortex.project], "writes": writes}
        return cortex.post("/v1/tokens", ask, NewToken)

    return make


@pytest.fixture
def passed(daemon, cortex):
    """Calls every route in the schema, and gives those that did not refuse the token with `status`."""

    def walk(token, status):
        paths = daemon.http.get("/openapi.json").json()["paths"]
        headers = {"Authorization": f"Bearer {token}" if token else ""}
        return {
            (method.upper(), path)
            for path, methods in paths.items()
            for method in methods
            for url in [re.sub(r"{\w+}", "x", path.replace("{project}", cortex.project))]
            if daemon.http.request(method, url, json={}, headers=headers).status_code != status
        }

    return walk


def test_no_route_but_health_answers_without_a_token(passed):
    assert passed(None, 401) == passed("cortex_pat_" + "0" * 64, 401) == {("GET", "/health")}


def test_no_route_answers_for_a_project_outside_the_token(passed, token, cortex):
    lookalike = token(cortex.project[:-1], f"{cortex.project}x", writes=True)
    assert passed(lookalike.token, 403) == SHARED | {("GET", "/health")}


def test_a_read_only_token_reaches_only_routes_that_read(passed, token):
    reached = passed(token().token, 403) - SHARED - {("GET", "/health")}
    assert all(path.startswith(PROJECT) for _, path in reached)
    assert ("GET", f"{PROJECT}/export") in reached
    assert {(method, path) for method, path in reached if method != "GET"} == {
        ("POST", PROJECT + question) for question in QUESTIONS
    }


def test_a_token_for_every_project_is_still_not_the_owner(daemon, passed, token, cortex):
    everything = token("*", writes=True).token
    reached = passed(everything, 403)
    assert ("POST", f"{PROJECT}/memories") in reached
    assert not reached & {("DELETE", PROJECT), ("POST", f"{PROJECT}/rename"), ("POST", f"{PROJECT}/merge")}
    assert {route for route in reached if not route[1].startswith(PROJECT)} == SHARED | {("GET", "/health")}
    with daemon.client("_personal", token=everything) as personal, pytest.raises(Forbidden):
        personal.memories()


def test_the_owners_preferences_reach_only_a_token_that_names_them(daemon, cortex, token):
    with daemon.client("_personal") as personal:
        personal.write("fact", subject="owner", predicate="prefers", object="rooibos")
        cortex.write("knowledge", title="Tea is at four")
        cortex.post("/hooks", {"event": "start", "session": "s1"}, dict)
        try:
            for scope, shown in (([cortex.project], False), (["*"], False), (["*", "_personal"], True)):
                with daemon.client(cortex.project, token=token(*scope).token) as client:
                    question = "What does the owner prefer? rooibos"
                    replies = (
                        client.context().text,
                        client.post("/ask", {"query": question}, dict),
                        client.post("/v1/search", {"query": question}, dict),
                        client.get("/sessions/s1/injections", dict),
                        client.request("GET", "/export").text,
                    )
                assert ["prefers rooibos" in str(reply) for reply in replies] == [shown] * 5
        finally:
            personal.request("DELETE", "")


def test_a_token_is_named_in_the_audit_log_until_it_is_revoked(daemon, cortex, token):
    made = token(writes=True)
    with daemon.client(cortex.project, token=made.token) as client:
        note = client.write("knowledge", title="From CI", body=f"Called with {made.token}")
        cortex.write("knowledge", title="From the owner")
        with pytest.raises(Conflict):
            cortex.post("/v1/tokens", {"name": made.name, "projects": ["*"]}, NewToken)
        cortex.request("DELETE", f"/v1/tokens/{made.name}")
        with pytest.raises(Unauthorized):
            client.status()
    first = cortex.get("/audit", Audit, limit=1)
    [older] = cortex.get("/audit", Audit, before=first.next).entries
    assert (first.entries[0].actor, older.actor, older.memory_id) == ("owner", f"token:{made.name}", note.id)
    assert cortex.get("/audit", Audit, actor=made.name).entries == [older]
    for table in ("tokens", "memories"):
        assert not daemon.sql(f"SELECT 1 FROM {table} t WHERE strpos(t::text, $1) > 0", made.token[-40:])


def test_an_allowance_runs_out_and_refills_for_each_token_apart():
    now = [0.0]
    rates = Rates(lambda: now[0])
    busy, calm = (Caller(name, Scope(name=name, projects=[], writes=False)) for name in "ab")
    for _ in range(limits.REQUESTS_A_MINUTE):
        rates.spend(busy)
        rates.spend(OWNER)
    with pytest.raises(RateLimited):
        rates.spend(busy)
    rates.spend(calm)
    rates.spend(OWNER)
    now[0] += 1
    rates.spend(busy)


def test_a_write_over_the_rate_waits_in_the_spool(daemon, cortex, token, monkeypatch, tmp_path):
    with daemon.client(cortex.project, token=token(writes=True).token, home=tmp_path) as client:
        with monkeypatch.context() as patch:
            patch.setattr(limits, "REQUESTS_A_MINUTE", 0)
            assert client.write_or_spool("knowledge", title="Later") is None
        assert client.status().memories == 1


def test_a_login_on_the_daemons_machine_does_not_replace_the_owners_token(tmp_path, token):
    server = "http://127.0.0.1:1"
    own = daemon_token(tmp_path, server)
    save_token(tmp_path, server, token().token)
    assert daemon_token(tmp_path, server) == own
