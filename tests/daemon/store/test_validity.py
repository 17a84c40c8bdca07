import json
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cortex_memory.daemon.store import validity
from cortex_memory.daemon.store.write import writing
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.facts import Merges, Timeline
from tests.servers import wait_until

MOVES = {"Chicago": "2020-01-01T00:00Z", "Boston": "2022-01-01T00:00Z", "Miami": "2024-01-01T00:00Z"}


def lives(cortex, city, **more):
    fields = {"subject": "Alice", "predicate": "lives in", "object": city, "at": MOVES.get(city)}
    return cortex.write("fact", **fields | more)


def held(cortex, query="where does Alice live", **options):
    return sorted(hit.title for hit in cortex.search(query, limit=100, **options).hits)


def test_a_late_report_of_the_past_does_not_become_the_present(cortex):
    replies = [lives(cortex, city) for city in ("Miami", "Chicago", "Boston")]
    assert [reply.status for reply in replies] == ["active", "superseded", "superseded"]
    assert held(cortex) == ["Alice lives in Miami"]
    assert held(cortex, as_of="2021-06-01") == ["Alice lives in Chicago"]
    assert held(cortex, as_of="2023-06-01") == ["Alice lives in Boston"]
    assert held(cortex, as_of="2019-06-01") == []


def day(n):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(n)


facts = st.fixed_dictionaries(
    {
        "kind": st.just("fact"),
        "subject": st.sampled_from(["PyTorch", "py-torch", "torch", "jax"]),
        "predicate": st.sampled_from(["runs on", "runs_on", "needs"]),
        "object": st.sampled_from(["cpu", "gpu", "tpu"]),
        "many": st.sampled_from([False, False, True]),
        "ended": st.sampled_from([False, False, False, True]),
        "origin": st.sampled_from(["user", "user", "model"]),
        "at": st.integers(0, 4).map(lambda n: day(n).isoformat()),
    }
)


@settings(max_examples=20)
@given(st.lists(facts, min_size=3, max_size=9), st.data())
def test_any_arrival_order_gives_the_same_present_and_past(daemon, drafts, data):
    merge = {"first": "torch", "second": "PyTorch"}

    def history(cortex):
        def at(moment):
            hits = cortex.search("cpu gpu tpu", as_of=moment, limit=100).hits
            found = (cortex.memory(hit.id) for hit in hits)
            return sorted((m.subject == "jax", m.predicate, m.object, m.ended, m.at) for m in found)

        return [at(moment) for moment in (None, *map(day, range(4)))]

    with daemon.client() as together, daemon.client() as shuffled:
        together.post("/merges", merge, Merges)
        assert together.import_lines("\n".join(map(json.dumps, drafts)).encode()).stored == len(drafts)
        # With 0, every subject counts as one with too many facts to read.
        with patch.object(validity, "READ_THROUGH", data.draw(st.sampled_from([0, 100]))):
            for step in data.draw(st.permutations([*drafts, merge])):
                shuffled.post("/merges", step, Merges) if step is merge else shuffled.write(**step)
        expected = history(together)
        assert expected[0], "the latest fact always holds"
        assert history(shuffled) == expected


def test_many_values_hold_together_until_one_is_ended(cortex):
    uses = {"subject": "shop", "predicate": "uses", "many": True}
    cortex.write("fact", **uses, object="Redis", ended=True, at="2024-06-01")
    for store in ("Redis", "Postgres"):
        cortex.write("fact", **uses, object=store, at="2024-01-01")
    assert held(cortex, "shop uses") == ["No longer true: shop uses Redis", "shop uses Postgres"]
    assert held(cortex, "shop uses", as_of="2024-03-01") == ["shop uses Postgres", "shop uses Redis"]


def test_a_fact_about_an_object_leaves_its_subjects_alone(cortex):
    for subject, boss in (("Carol", "Alice"), ("Carol", "Dan"), ("Alice", "Eve")):
        cortex.write("fact", subject=subject, predicate="reports to", object=boss)
    assert held(cortex, "reports") == ["Alice reports to Eve", "Carol reports to Dan"]


def test_undated_lines_of_an_import_happened_in_their_order(cortex):
    line = '{"kind": "fact", "subject": "Alice", "predicate": "livesIn", "object": "%s"}\n'
    cortex.import_lines("".join(line % city for city in ("Oslo", "Zagreb", "Bern")).encode())
    assert held(cortex) == ["Alice lives in Bern"]


def test_correcting_or_forgetting_a_fact_brings_back_the_one_it_ended(daemon, cortex):
    lives(cortex, "Chicago")
    lives(cortex, "Boston", key="move")
    lives(cortex, "Boston", key="move", subject="Bob")
    assert held(cortex, "Alice") == ["Alice lives in Chicago"]
    assert len(cortex.get("/timeline", Timeline, entity="alice").memories) == 1

    miami = lives(cortex, "Miami")

    async def retire(fact, retired):
        async with writing(daemon.services, cortex.project, "test") as write:
            return await write.amend(fact, "changed", retired=retired)

    forgotten = daemon.run(retire(miami, "forgotten"))
    assert held(cortex, "Alice") == ["Alice lives in Chicago"]
    daemon.run(retire(forgotten, None))
    assert held(cortex, "Alice") == ["Alice lives in Miami"]


def test_a_fact_that_was_superseded_by_name_stays_retired(cortex):
    old = lives(cortex, "Miami")
    cortex.write("knowledge", title="Alice travels all year", supersedes=old.id)
    lives(cortex, "Chicago")
    assert held(cortex) == ["Alice travels all year"]


def test_a_model_cannot_end_what_a_person_recorded(cortex):
    lives(cortex, "Chicago", origin="model")
    lives(cortex, "Boston", origin="user")
    lives(cortex, "Miami", origin="model")
    assert held(cortex) == ["Alice lives in Boston", "Alice lives in Miami"]


@pytest.mark.parametrize(
    ("fields", "cause"), [({"at": "2999-01-01"}, "future"), ({"subject": " "}, "subject: must not be blank")]
)
def test_bad_facts_are_refused(cortex, fields, cause):
    with pytest.raises(Invalid, match=cause):
        lives(cortex, "Miami", **fields)


def test_an_object_that_its_predicate_shows_to_be_secret_is_redacted(api):
    fact = {"kind": "fact", "subject": "db", "predicate": "password", "object": "hunter2x"}
    reply = api("POST", "/memories", json=fact | {"title": "The db opens with hunter2x"})
    assert reply.status_code == 200 and "hunter2x" not in reply.text


def test_a_fact_that_is_dated_ahead_is_not_yet_true_and_ends_nothing(cortex):
    ahead = lives(cortex, "Miami", at=datetime.now(UTC) + timedelta(hours=22))
    now = lives(cortex, "Chicago")
    assert (now.status, now.valid_to) == ("active", ahead.at)
    assert [quote.id for quote in cortex.ask("Where does Alice live?").citations] == [now.id]
    assert {hit.id: hit.upcoming for hit in cortex.search("Alice").hits} == {ahead.id: True, now.id: None}


def test_a_fact_ends_when_the_next_comes_true(cortex):
    old = lives(cortex, "Chicago")
    new = lives(cortex, "Miami", at=datetime.now(UTC) + timedelta(seconds=1))
    wait_until(lambda: cortex.memory(old.id).status == "superseded")
    assert [quote.id for quote in cortex.ask("Where does Alice live?").citations] == [new.id]
