import json

import pytest

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
CHANGE = {"repository": "shop", "sha": "abc1234", "what": "Retry"}


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"repository": "shop", "what": "Retry"}, 422, "sha"),
        (CHANGE | {"what": " "}, 422, "what"),
        (CHANGE | {"reason": "typo"}, 422, "reason"),
        (CHANGE | {"at": "yesterday-ish"}, 422, "at"),
        (CHANGE | {"why": "x" * 2_000_000}, 413, "256 KB"),
        (CHANGE | {"files": ["x" * 10_000]}, 413, "1 KB"),
        (CHANGE | {"risks": json.loads("[" * 50 + "]" * 50)}, 413, "nested"),
        (CHANGE | {"diff": "x" * 17_000_000}, 413, "16 MB"),
    ],
)
def test_bad_input_is_a_problem_that_names_the_cause(api, cortex, body, status, named):
    reply = api("POST", "/changes", json=body)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert named in reply.json()["detail"]
    assert cortex.status().memories == 0


def test_a_refused_note_names_its_field(api):
    for body, named in (
        ({"title": "T"}, "kind:"),
        ({"kind": "knowledge", "title": "T", "body": 5}, ".body:"),
    ):
        assert named in api("POST", "/memories", json=body).json()["detail"]


def test_a_body_without_a_length_is_limited_too(api):
    for route in ("/changes", "/import"):
        assert api("POST", route, content=(b" " * 1_000_000 for _ in range(17))).status_code == 413


def test_a_body_that_is_not_json_says_how_to_send_it(api):
    as_form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert (
        "Content-Type"
        in api("POST", "/changes", content=json.dumps(CHANGE), headers=as_form).json()["detail"]
    )
    for content in (b"{", b"[" * 100_000, b'"\xff"'):
        reply = api("POST", "/changes", content=content, headers={"Content-Type": "application/json"})
        assert (reply.status_code, "JSON" in reply.json()["detail"]) == (422, True)


def test_nul_and_lone_surrogates_are_cleaned_everywhere(api):
    odd = "a\u0000b\ud83d"
    body = CHANGE | {"what": odd, "tags": [odd], "diff": odd, "files": [odd]}
    headers = {"Content-Type": "application/json"}
    stored = api("POST", "/changes", content=json.dumps(body), headers=headers).json()
    assert stored["what"] == stored["diff"] == stored["tags"][0] == stored["files"][0]
    assert stored["what"].encode().startswith(b"ab")
    assert api("POST", "/changes", content=json.dumps(CHANGE | {odd: 1}), headers=headers).status_code == 422
    assert api("GET", "/memories/a%00b").status_code == 404


def test_a_long_diff_is_cut_and_says_so(api):
    diff = api("POST", "/changes", json=CHANGE | {"diff": "+a line\n" * 50_000}).json()["diff"]
    assert len(diff) <= 64 * 1024
    assert diff.endswith("more bytes left out]\n")


def test_secrets_reach_no_table(api, daemon):
    api(
        "POST", "/changes", json=CHANGE | {"what": f"Rotate {KEY}", "diff": f"-TOKEN={KEY}\n", "risks": [KEY]}
    )
    assert api("POST", "/changes", json=CHANGE | {"what": "Rotate it"}).json()["revision"] == 2
    for (table,) in daemon.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        assert not daemon.sql(f"SELECT 1 FROM {table} t WHERE t::text ILIKE '%' || $1 || '%'", KEY[4:])


def test_times_are_instants(api):
    stored = api("POST", "/changes", json=CHANGE | {"at": "2026-03-02T00:30:00+09:00"}).json()
    assert api("GET", f"/memories/{stored['id']}").json()["at"] == "2026-03-01T15:30:00Z"
