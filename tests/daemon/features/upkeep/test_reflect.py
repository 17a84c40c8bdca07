from datetime import UTC, datetime, timedelta

import pytest

from cortex_memory.client import operations
from cortex_memory.protocol.curation import Neighbourhood, Reflection
from tests.daemons import settle
from tests.servers import wait_until


def reflect(cortex, **options):
    return cortex.post("/reflect", options, Reflection).findings


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


def use_share(cortex, memory, **options):
    [hit] = [hit for hit in cortex.search(memory.title, explain=True, **options).hits if hit.id == memory.id]
    share = hit.signals.get("use", 0)
    return share / (hit.score - share)


@pytest.fixture
def fixes(cortex):
    titles = ["Fix missing await in uploads", "Add the missing await to billing", "Missing await broke login"]
    cortex.register_change(repository="r", sha="f" * 40, what="Fix the footer")
    return [cortex.register_change(repository="r", sha=str(n) * 40, what=t).id for n, t in enumerate(titles)]


def test_recurring_fixes_become_a_proposal_that_counts_once_accepted(cortex, cli, fixes):
    [dry] = reflect(cortex, dry_run=True)
    assert cortex.status().memories == 4
    [proposal] = reflect(cortex)
    assert set(proposal.sources) == set(dry.sources) == set(fixes)
    assert all(id in cortex.memory(proposal.id).body for id in fixes)
    assert not cortex.search("missing await", category="pattern").hits
    assert reflect(cortex) == []

    cli("reflect", "--accept", proposal.id)
    assert [hit.id for hit in cortex.search("missing await", category="pattern").hits] == [proposal.id]
    assert {cortex.memory(id).revision for id in fixes} == {1}


def test_imported_history_proposes_nothing(cortex):
    for n in range(4):
        title = f"Merge branch 'main' into fix-{n}"
        cortex.register_change(repository="r", sha=str(n) * 40, what=title, origin="import")
    assert reflect(cortex) == []


def test_a_dismissed_proposal_stays_away_and_goes_with_a_purged_source(cortex, fixes):
    [proposal] = reflect(cortex)
    operations.decide_proposal(cortex, proposal.id, accept=False)
    assert reflect(cortex) == []
    assert operations.purge(cortex, ids=fixes[:1]).ids == [fixes[0], proposal.id]


def test_an_idle_project_reflects(cortex, daemon, fixes):
    settle(cortex)
    mine = "kind = 'reflect' AND project_id = (SELECT project_id FROM projects WHERE name = $1)"
    assert daemon.sql(
        f"UPDATE jobs SET run_at = now() WHERE {mine} AND run_at > now() RETURNING 1", cortex.project
    )
    wait_until(lambda: cortex.memories(status="proposed").memories)


def test_repeats_are_grouped_but_opposites_are_not(cortex):
    titles = [
        "Run migrations before tests",
        "Migrations run before the tests",
        "Never run migrations before tests",
    ]
    ids = [cortex.write("knowledge", title=title).id for title in titles]
    assert [(found.action, found.sources) for found in reflect(cortex)] == [("grouped", ids[:2])]
    assert len(cortex.memories().memories) == 3


def test_only_episodes_that_lay_unused_are_archived(cortex):
    faded, helped, pinned = (cortex.write("episode", title=f"Talk {n}", at="2019-01-01") for n in range(3))
    cortex.write("knowledge", title="A note")
    cortex.use(helped.id, helpful=True)
    cortex.act("pin", pinned.id)
    assert reflect(cortex) == []
    assert [(f.action, f.sources) for f in reflect(cortex, now=in_days(400))] == [("archived", [faded.id])]
    assert faded.id in [hit.id for hit in cortex.search("talk", history=True).hits]
    assert cortex.act("restore", faded.id).status == "active"


def test_memories_used_together_twice_become_linked(cortex, daemon):
    ids = sorted(cortex.write("knowledge", title=title).id for title in ("Alpha", "Beta"))
    for expected in ([], [ids]):
        daemon.sql("UPDATE uses SET hour = hour - interval '1 day' WHERE memory_id = ANY($1)", ids)
        for id in ids:
            cortex.use(id)
        daemon.sql(
            "UPDATE uses SET hour = (SELECT max(hour) FROM uses) WHERE hour > now() - interval '3 hours'"
        )
        assert [found.sources for found in reflect(cortex)] == expected


def test_opening_strengthens_and_being_listed_does_not(cortex, cli):
    note = cortex.write("knowledge", title="Rotate the signing keys")
    cortex.context("signing keys")
    assert use_share(cortex, note) == use_share(cortex, note) == 0
    cli("show", note.id)
    opened = use_share(cortex, note)
    cli("helpful", note.id)
    assert 0 < use_share(cortex, note, now=in_days(60)) < opened < use_share(cortex, note) < 0.1


def test_neglect_fades_all_but_decisions_and_what_is_pinned(cortex):
    note = cortex.write("knowledge", title="Rotate the signing keys")
    kept = [
        cortex.write("decision", title="Ship weekly"),
        cortex.write("knowledge", title="Tabs", pinned=True),
    ]
    assert -0.051 < use_share(cortex, note, now=in_days(9000)) < use_share(cortex, note, now=in_days(200)) < 0
    assert [use_share(cortex, memory, now=in_days(9000)) for memory in kept] == [0, 0]


def test_recall_walks_links_both_ways(cortex, cli):
    policy = cortex.write("decision", title="Invoices are immutable")
    trigger, cause = (
        cortex.write("knowledge", title=title) for title in ("Trigger blocks edits", "Tax audit")
    )
    for n in range(12):
        cortex.register_change(
            repository="r", sha=f"{n:040}", what=f"Tidy module {n}", why="Also the invoices"
        )
    cli("relate", trigger.id, policy.id, "--type", "implements")
    cli("relate", cause.id, trigger.id)

    assert [hit.id for hit in cortex.search("immutable invoices").hits[:2]] == [policy.id, trigger.id]
    assert policy.id in [hit.id for hit in cortex.search("trigger blocks").hits[:3]]
    assert not cortex.search("trigger blocks", kinds=["feature"]).hits
    around = cortex.get(f"/memories/{policy.id}/links", Neighbourhood, depth=2)
    assert ([m.id for m in around.memories], len(around.links)) == ([policy.id, trigger.id, cause.id], 2)

    cli("relate", trigger.id, policy.id, "--type", "implements", "--undo")
    assert trigger.id not in [hit.id for hit in cortex.search("immutable invoices").hits[:2]]
