import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cortex_memory.daemon.features.transfer import tables
from cortex_memory.protocol.memories import Revisions
from tests.filling import export, fill, lines, rows

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
NOW = "2026-03-02T00:00:00Z"
NOTE = {"record": "memory", "id": "m_1", "kind": "knowledge", "key": "k", "title": "T", "at": NOW}
NOTE |= {"updated_at": NOW}


@pytest.fixture
def other(daemon):
    with daemon.client() as client:
        yield client


def copy(source, target):
    assert not target.import_lines(export(source)).refused


def wordings(cortex):
    return {record["title"] for record in map(json.loads, export(cortex).splitlines()) if "title" in record}


def test_every_project_table_is_carried_or_declared(daemon):
    query = "SELECT table_name FROM information_schema.columns WHERE column_name = 'project_id'"
    carried = {"memories", *(table.name for table in tables.CARRIED.values())}
    named = carried | tables.DERIVED | tables.FROM_GIT | tables.TRANSIENT | tables.OF_THE_STORE
    assert {row[0] for row in daemon.sql(query)} == named, "name each table in daemon/transfer/tables.py"


def test_an_export_comes_back_row_for_row_and_a_repeat_changes_nothing(daemon, cortex, other):
    change, _, _ = fill(cortex)
    before = rows(daemon, cortex.project)
    assert all(before.values()), "tests/filling.py must put a row in each carried table"
    copy(cortex, other)
    assert rows(daemon, other.project) == before
    assert export(other) == export(cortex)
    assert other.search("gateway").hits[0].id == change.id
    for target in (cortex, other):
        head = target.request("GET", "/events").json()["head"]
        copy(cortex, target)
        assert rows(daemon, target.project) == before
        assert target.request("GET", "/events").json()["head"] == head


def test_anchors_that_come_after_their_memory_are_searched(cortex, other):
    note = cortex.write("knowledge", title="Slow", anchors=[{"type": "symbol", "value": "frobnicate"}])
    memory, anchor = export(cortex).splitlines()
    other.import_lines(memory)
    assert other.search("frobnicate").weak
    other.import_lines(anchor)
    found = other.search("frobnicate")
    assert (found.hits[0].id, found.weak) == (note.id, False)


def test_an_old_export_undoes_nothing(daemon, cortex):
    _, _, decision = fill(cortex)
    old = export(cortex)
    cortex.write("feature", key="refunds", title="Refunds", status="done")
    cortex.write("decision", key="queue", title="Use Kafka", supersedes=decision.id)
    before = rows(daemon, cortex.project)
    assert not cortex.import_lines(old).refused
    assert rows(daemon, cortex.project) == before


def test_an_old_export_does_not_bring_back_what_was_purged(cortex):
    secret, kept = (cortex.write("knowledge", title=title) for title in ("The door code is 4711", "Stays"))
    old = export(cortex)
    cortex.post("/purge", {"ids": [secret.id]}, dict)
    [refusal] = cortex.import_lines(old).refused
    assert "purged" in refusal.reason
    assert [memory.id for memory in cortex.memories(history=True).memories] == [kept.id]


def test_a_later_export_brings_a_copy_up_to_date(daemon, cortex, other):
    _, _, decision = fill(cortex)
    copy(cortex, other)
    for title in ("Refunds by card", "Refunds of all kinds"):
        cortex.write("feature", key="refunds", title=title)
    cortex.post("/sessions/s1/messages", {"messages": [{"key": "3", "role": "user", "text": "More"}]}, dict)
    cortex.write("decision", key="queue", title="Use Kafka", supersedes=decision.id)
    copy(cortex, other)
    assert rows(daemon, other.project) == rows(daemon, cortex.project)


def test_an_edited_line_revises_its_memory(cortex):
    cortex.import_lines(lines(NOTE))
    cortex.import_lines(lines(NOTE | {"title": "Edited"}))
    assert cortex.memory("m_1").title == "Edited"
    assert [each.title for each in cortex.get("/memories/m_1/revisions", Revisions).revisions] == ["T"]


def test_what_an_agent_wrote_outlives_a_later_import_of_the_same_commit(cortex, other):
    reasoned = cortex.register_change(repository="r", sha="abc1234", what="Retry", why="Calls drop")
    imported = other.register_change(repository="r", sha="abc1234", what="retry", origin="import")
    copy(cortex, other)
    assert other.memory("abc1234").id == reasoned.id
    assert other.memory(imported.id).superseded_by == reasoned.id


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["write", "replace", "copy"])), max_size=10))
def test_copies_that_drift_apart_lose_no_standing_words(daemon, steps):
    with daemon.client() as left, daemon.client() as right:
        for number, (flipped, action) in enumerate([*steps, (False, "copy")]):
            here, there = (right, left) if flipped else (left, right)
            live = here.memories().memories
            if action != "copy":
                replaced = live[0].id if live and action == "replace" else None
                here.write("knowledge", key="k", title=f"v{number}", supersedes=replaced)
                continue
            expected = wordings(there) | {memory.title for memory in here.memories(history=True).memories}
            copy(here, there)
            once = export(there)
            copy(here, there)
            assert export(there) == once
            assert expected <= wordings(there)
            assert len(there.memories().memories) == bool(expected)


def test_two_memories_of_one_key_may_have_one_successor(cortex):
    heir = cortex.write("knowledge", key="ports", title="Ask for a free port")
    olds = []
    for title in ("Use port 8000", "Use port 9000"):
        olds.append(cortex.write("knowledge", key="port", title=title).id)
        cortex.supersede(old=olds[-1:], by=heir.id)
    before = export(cortex)
    assert not cortex.import_lines(before).refused and export(cortex) == before
    assert [cortex.memory(id).superseded_by for id in olds] == [heir.id, heir.id]


def test_a_superseded_commit_is_not_made_live_by_forgetting_and_registering_it(cortex):
    commit = {"repository": "shop", "sha": "c" * 40}
    change = cortex.register_change(**commit, what="Poll")
    cortex.supersede(old=[change.id], by=cortex.write("decision", title="Use a queue").id)
    cortex.act("forget", change.id)
    assert cortex.register_change(**commit, what="Poll twice").retired == "superseded"


def test_an_export_from_before_a_reversal_does_not_retire_both_sides(cortex):
    npm, pnpm = (cortex.write("decision", title=title).id for title in ("Use npm", "Use pnpm"))
    cortex.supersede(old=[npm], by=pnpm)
    earlier = export(cortex)
    cortex.supersede(old=[npm], by=pnpm, undo=True)
    cortex.supersede(old=[pnpm], by=npm)
    cortex.import_lines(earlier)
    assert [memory.id for memory in cortex.memories().memories] == [npm]


def test_nothing_loses_its_key_to_a_memory_that_the_same_import_retires(cortex):
    later = NOTE | {"id": "m_2", "title": "Later", "updated_at": "2026-04-01T00:00:00Z"}
    cortex.import_lines(lines(later))
    cortex.import_lines(lines(NOTE, later | {"retired": "forgotten", "superseded_by": "m_1"}))
    assert [memory.id for memory in cortex.memories().memories] == ["m_1"]


def test_records_are_redacted(cortex):
    fact = {"id": "m_2", "kind": "fact", "subject": "db", "predicate": "password", "object": "hunter2Xy9z"}
    revision = {"record": "revision", "memory_id": "m_1", "revision": 1, "title": KEY, "body": ""}
    revision |= {"fields": {"context": KEY}, "paths": [], "tags": [], "written_at": NOW}
    assert cortex.import_lines(lines(NOTE | {"body": KEY, "revision": 2}, NOTE | fact, revision)).stored == 3
    assert KEY.encode() not in export(cortex)
    assert b"hunter2" not in export(cortex)


@pytest.mark.parametrize(
    ("record", "named"),
    [
        (NOTE | {"id": "../x"}, "id"),
        (NOTE | {"title": " "}, "title"),
        (NOTE | {"choice": "x"}, "choice"),
        (NOTE | {"kind": "decision"}, "another id"),
        (NOTE | {"retired": "superseded", "superseded_by": "m_1"}, "superseded_by"),
        (NOTE | {"body": "x" * 2_000_000}, "1 MB"),
        ({"record": "link", "source": "m_1", "target": "m_9", "type": "relates"}, "lacks"),
        ({"record": "link", "source": "m_1", "target": "m_1", "type": "likes"}, "links_type_check"),
        ({"record": "alias", "type": "path", "alias": "a", "value": "b", "project_id": 1}, "project_id"),
        ({"record": "token"}, "record"),
        ({"title": "No kind"}, "kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_stops_no_other(cortex, record, named):
    result = cortex.import_lines(lines(NOTE, record, {"kind": "knowledge", "title": "After"}))
    assert (result.stored, [refusal.line for refusal in result.refused]) == (2, [2])
    assert named in result.refused[0].reason
