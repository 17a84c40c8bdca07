import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cortex_memory.protocol.errors import Conflict, Invalid, NotFound, TooLarge

SHA = "ab12cd34" * 5
CHANGE = {"repository": "shop", "sha": SHA}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def test_a_change_has_its_fields_at_the_top_level(api):
    sent = CHANGE | {"what": "Retry", "why": "Drops", "risks": ["Slow"], "files": ["a.py"], "diff": "+x\n"}
    id = api("POST", "/changes", json=sent).json()["id"]
    stored = api("GET", f"/memories/{id}").json()
    assert stored | sent == stored
    assert (stored["key"], stored["status"], stored["decisions"], stored["branch"]) == (
        SHA,
        "active",
        [],
        None,
    )
    assert "choice" not in stored


def test_a_second_post_revises_and_keeps_what_it_leaves_out(cortex, api):
    first = cortex.register_change(**CHANGE, what="Retry", why="Drops", risks=["Slow"], diff="+x\n")
    second = cortex.register_change(**CHANGE, what="Retry twice", why="", risks=[])
    assert (second.id, second.revision, second.why, second.risks) == (first.id, 2, "Drops", ["Slow"])
    assert cortex.memory(SHA[:8]).diff == "+x\n"
    assert [r["title"] for r in api("GET", f"/memories/{first.id}/revisions").json()["revisions"]] == [
        "Retry"
    ]


def test_empty_fields_keep_their_values(api):
    sent = CHANGE | {"what": "Retry", "why": "Drops", "files": ["a.py"], "at": "2026-03-02T09:30:00Z"}
    api("POST", "/changes", json=sent)
    empty = {"what": "", "why": " ", "files": "", "at": "", "risks": ["Slow"]}
    stored = api("POST", "/changes", json=CHANGE | empty).json()
    assert stored | sent == stored and stored["risks"] == ["Slow"]


def test_an_abbreviated_sha_revises_the_one_commit_that_it_names(cortex):
    first = cortex.register_change(**CHANGE, what="Retry")
    second = cortex.register_change(repository="shop", sha=SHA[:7], what="Retry twice")
    assert (second.id, second.sha, second.what) == (first.id, SHA, "Retry twice")
    twin = cortex.register_change(repository="shop", sha=SHA[:39] + "0", what="Twin")
    assert cortex.register_change(repository="shop", sha=SHA[:7], what="Either").id not in (first.id, twin.id)


def test_a_request_id_that_is_used_again_for_another_key_is_refused(cortex):
    cortex.register_change(**CHANGE, what="One", request_id="run-7")
    with pytest.raises(Conflict, match="request_id"):
        cortex.register_change(repository="shop", sha="f" * 40, what="Two", request_id="run-7")


def test_an_import_fills_blanks_but_never_overwrites_an_agent(cortex):
    cortex.register_change(**CHANGE, what="Retry", why="Drops")
    after = cortex.register_change(**CHANGE, what="wip", why="body", files=["a.py"], origin="import")
    assert (after.what, after.why, after.origin, after.files) == ("Retry", "Drops", "agent", ["a.py"])


def test_a_feature_keeps_its_words_when_its_status_moves(cortex):
    cortex.write("feature", key="sso", title="SSO", body="For teams", remaining=["SAML"])
    done = cortex.write("feature", key="sso", title="SSO", status="Done", remaining=[])
    assert (done.status, done.body, done.remaining) == ("done", "For teams", [])


def test_similar_writes_are_all_kept(cortex):
    for title in ("timeout is 30 s", "timeout is 60 s", "use Redis", "do not use Redis", "use Redis"):
        cortex.write("knowledge", title=title)
    assert cortex.status().memories == 5


def test_a_repeated_request_changes_nothing_even_after_a_later_edit(cortex):
    first = cortex.write("knowledge", key="k", title="One", request_id="r1")
    cortex.write("knowledge", key="k", title="Two")
    assert cortex.write("knowledge", key="k", title="One", request_id="r1").title == "Two"
    keyless = {cortex.write("knowledge", title="Three", request_id="r2").id for _ in range(2)}
    assert len(keyless - {first.id}) == 1


@pytest.mark.parametrize("key", [None, "packages"])
def test_supersedes_retires_the_old_memory(cortex, key):
    old = cortex.write("decision", key=key, title="We use npm")
    new = cortex.write("decision", key=key, title="We use pnpm", supersedes=old.id)
    old = cortex.memory(old.id)
    assert (old.title, old.status, old.superseded_by, old.valid_to) == (
        "We use npm",
        "superseded",
        new.id,
        new.at,
    )
    assert [memory.id for memory in cortex.memories().memories] == [new.id]
    with pytest.raises(Conflict, match=new.id):
        cortex.write("decision", title="We use yarn", supersedes=old.id)
    with pytest.raises(NotFound, match="supersedes"):
        cortex.write("decision", title="We use yarn", supersedes="m_missing")
    assert cortex.status().memories == 2


def test_an_ambiguous_sha_is_refused(cortex):
    for end in "01":
        cortex.register_change(repository="shop", sha=SHA[:39] + end, what="Either")
    with pytest.raises(Invalid, match="more of the sha"):
        cortex.memory(SHA[:7])


def test_concurrent_edits_of_one_memory_are_all_versioned(daemon, cortex, api):
    def edit(number):
        with daemon.client(cortex.project) as client:
            return client.write("knowledge", key="shared", title=f"Edit {number}").revision

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(edit, range(24))) == list(range(1, 25))
    assert len(api("GET", "/memories/shared/revisions").json()["revisions"]) == 23


def test_pages_cover_every_memory_once(cortex):
    cortex.import_lines(
        lines(*({"kind": "knowledge", "title": f"{n}", "at": "2026-01-01"} for n in range(7)))
    )
    seen, before = [], ""
    while before is not None:
        page = cortex.memories(limit=3, before=before)
        seen, before = seen + [memory.title for memory in page.memories], page.next
    assert sorted(seen) == list("0123456")


def test_one_bad_line_stops_no_other(cortex):
    good = lines({"kind": "knowledge", "title": "nul \u0000 and \ud83d"})
    body = (
        b"\xef\xbb\xbf# a comment\r\n\r\n{broken\n" + good + b"[" * 99999 + b'\n\xff\n{"kind":"decision"}\n'
    )
    result = cortex.import_lines(body)
    assert (result.stored, [refusal.line for refusal in result.refused]) == (1, [3, 5, 6, 7])
    assert "title" in result.refused[-1].reason
    assert cortex.memories().memories[0].title.startswith("nul  and ")


WRITES = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["knowledge", "decision"]),
        "key": st.sampled_from("ab"),
        "title": st.sampled_from("xyz"),
    },
    optional={
        "body": st.text(max_size=5),
        "paths": st.lists(st.sampled_from(["a.py", "b/c.py"]), max_size=2),
        "origin": st.sampled_from(["agent", "import"]),
        "request_id": st.sampled_from("123"),
    },
)


@settings(max_examples=25)
@given(st.lists(WRITES, min_size=1, max_size=8))
def test_a_batch_stores_what_single_writes_would(daemon, writes):
    def state(client):
        memories = client.memories().memories
        query = "SELECT value FROM anchors WHERE memory_id = $1 AND type = 'path'"
        assert all({row[0] for row in daemon.sql(query, m.id)} == set(m.paths) for m in memories)
        return sorted((m.kind, m.key, m.title, m.body, m.paths, m.origin, m.revision) for m in memories)

    with daemon.client() as single, daemon.client() as batched:
        stored = 0
        for write in writes:
            with suppress(Conflict):
                stored += bool(single.write(**write))
        assert batched.import_lines(lines(*writes)).stored == stored
        assert state(batched) == state(single)


def test_two_writes_to_one_key_cannot_add_up_past_the_limit(cortex):
    half = "word " * 30_000
    first = cortex.write("decision", key="k", title="Long", context=half)
    with pytest.raises(TooLarge, match=r"256 KB.*earlier writes"):
        cortex.write("decision", key="k", title="Long", consequences=half)
    assert cortex.memory(first.id).revision == 1
    assert cortex.write("decision", key="k", title="Long", context="", consequences=half).revision == 2
