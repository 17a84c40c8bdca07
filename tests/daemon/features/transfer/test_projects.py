import json
import re

import pytest

from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.curation import PurgeIn
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.teams import Audit, Merged, NewToken, ProjectHits, Projects
from tests.filling import export, fill, lines, rows


@pytest.fixture
def other(daemon):
    with daemon.client() as client:
        yield client


def names(client):
    return {project.name for project in client.get("/v1/projects", Projects).projects}


def holder(daemon, cortex, *projects):
    made = cortex.post("/v1/tokens", {"name": cortex.project, "projects": projects}, NewToken)
    return daemon.client(token=made.token)


def test_a_merge_moves_every_carried_row_and_the_audit_log(daemon, cortex, other):
    change, _, _ = fill(cortex)
    retried = cortex.write("knowledge", title="Once", request_id="r1")
    other.write("knowledge", title="Here first")
    other.search("gateway")
    moved, kept = rows(daemon, cortex.project), rows(daemon, other.project)
    cortex.post("/merge", {"into": other.project}, Merged)
    assert rows(daemon, other.project) == {name: sorted(moved[name] + kept[name]) for name in moved}
    assert cortex.project not in names(other)
    assert other.search("gateway").hits[0].id == change.id
    assert other.write("knowledge", title="Once", request_id="r1").id == retried.id
    actions = [entry.action for entry in other.get("/audit", Audit, memory=change.id).entries]
    assert actions == ["imported", "revised", "created"]


def test_memories_of_one_second_keep_their_order_through_a_merge_and_an_export(daemon, cortex, other):
    titles = [f"Number {number}" for number in range(12)]
    for title in titles:
        cortex.write("knowledge", key=title, title=title, at="2026-03-02T00:00:00Z")
    cortex.write("knowledge", key=titles[0], title=titles[0], body="Revised last, and still the first")
    other.write("knowledge", title="Older", at="2026-03-01T00:00:00Z")
    cortex.post("/merge", {"into": other.project}, Merged)
    with daemon.client() as copy:
        copy.import_lines(export(other))
        for side in (other, copy):
            assert [memory.title for memory in side.memories().memories] == [*reversed(titles), "Older"]


def test_a_preview_counts_and_changes_nothing(cortex, other):
    shared = cortex.write("knowledge", title="In both")
    other.import_lines(export(cortex))
    first, second = (side.write("knowledge", key="k", title=side.project) for side in (other, cortex))
    before = export(cortex), export(other)
    plan = cortex.post("/merge", {"into": other.project, "preview": True}, Merged)
    assert (plan, (export(cortex), export(other))) == (Merged(memories=2, same_id=1, same_key=1), before)
    cortex.post("/merge", {"into": other.project}, Merged)
    assert {memory.id for memory in other.memories().memories} == {shared.id, second.id}
    assert other.memory(first.id).superseded_by == second.id


def test_a_merge_needs_two_projects_that_exist(cortex):
    cortex.write("knowledge", title="Stays")
    for into, error in ((cortex.project, Invalid), ("misspelt", NotFound)):
        with pytest.raises(error):
            cortex.post("/merge", {"into": into}, Merged)
    assert cortex.status().memories == 1


def test_a_rename_takes_memories_and_tokens_along(daemon, cortex, other, api):
    note, name = cortex.write("knowledge", title="Stays"), f"{cortex.project}-new"
    other.write("knowledge", title="Taken")
    with pytest.raises(Conflict):
        cortex.post("/rename", {"to": other.project}, None)
    with holder(daemon, cortex, cortex.project) as reader, daemon.client(name) as renamed:
        assert api("POST", "/rename", json={"to": name}).status_code == 204
        cortex.write("knowledge", title="A new project under the old name")
        assert (renamed.memory(note.id), names(reader)) == (note, {name})


def test_a_delete_leaves_no_row_no_hit_and_no_access(daemon, cortex):
    fill(cortex)
    cortex.search("gateway")
    [(id,)] = daemon.sql("SELECT project_id FROM projects WHERE name = $1", cortex.project)
    with holder(daemon, cortex, cortex.project) as reader:
        cortex.request("DELETE", "")
        fresh = cortex.write("knowledge", title="Another gateway")
        assert not names(reader)
    assert [hit.id for hit in cortex.search("gateway").hits] == [fresh.id]
    query = "SELECT table_name FROM information_schema.columns WHERE column_name = 'project_id'"
    for (table,) in daemon.sql(query):
        assert not daemon.sql(f"SELECT 1 FROM {table} WHERE project_id = $1", id), table


def test_a_search_across_projects_sees_only_those_of_its_token(daemon, cortex, other):
    with daemon.client() as hidden, holder(daemon, cortex, cortex.project, other.project) as reader:
        for client in (cortex, other, hidden):
            client.write("knowledge", title="Zeppelins need mooring")
        found = reader.post("/v1/search", {"query": "zeppelins mooring"}, ProjectHits)
    assert sorted(hit.project for hit in found.hits) == sorted([cortex.project, other.project])


def talk(client, numbers, key="{}"):
    messages = [{"key": key.format(n), "role": "user", "text": f"Message number {n}"} for n in numbers]
    client.append("s1", messages)


def said(client, citation="@session/s1"):
    cited = Citation.parse(citation)
    return [
        int(message.text.split()[-1])
        for message in client.messages("s1", cited.first or 1, cited.last or None)
    ]


@pytest.mark.parametrize("later", [range(4, 10), range(2, 10), range(10)], ids=["rest", "overlap", "all"])
def test_a_conversation_that_went_on_after_a_rename_is_whole_after_the_merge(daemon, cortex, later):
    talk(cortex, range(4))
    cortex.rename_project(f"{cortex.project}-new")
    talk(cortex, later)
    note = cortex.write("knowledge", title="Cites", body=f"See @session/s1#m{later.index(7) + 1}")
    with daemon.client(f"{cortex.project}-new") as renamed:
        merged = cortex.merge_project(renamed.project, preview=False)

        assert (said(renamed), bool(merged.renumbered)) == (list(range(10)), later.start > 0)
        assert said(renamed, renamed.memory(note.id).body.removeprefix("See ")) == [7]
        for episode in renamed.memories(kind=["episode"], history=True).memories:
            words = re.findall(r"number (\d+)", f"{episode.title} {episode.body}")
            assert said(renamed, episode.key) == list(map(int, words))
        talk(renamed, range(11))
        assert said(renamed) == list(range(11))


def test_citations_follow_a_conversation_with_a_gap(daemon, cortex, other):
    talk(other, range(10, 16))
    with daemon.client() as whole:
        talk(whole, range(4))
        records = map(json.loads, export(whole).splitlines())
    cortex.import_lines(lines(*(record for record in records if record.get("n") != 2)))
    note = cortex.write("knowledge", title="Cites", body="@session/s1#m4")
    cortex.merge_project(other.project, preview=False)
    assert said(other, other.memory(note.id).body) == [3]


def test_messages_that_share_only_a_key_are_both_kept(cortex, other):
    talk(other, [1], key="first")
    talk(cortex, [2], key="first")
    cortex.merge_project(other.project, preview=False)
    assert said(other) == [1, 2]


def test_an_import_refuses_messages_whose_numbers_are_taken(cortex, other):
    talk(other, range(4))
    talk(cortex, range(4, 8))
    refused = other.import_lines(export(cortex)).refused
    assert len(refused) > 4 and all("projects merge" in refusal.reason for refusal in refused)
    assert not any("number 4" in memory.title for memory in other.memories().memories)


def test_a_merge_keeps_the_revisions_injections_and_outcomes_of_both_sides(daemon, cortex, other):
    fill(cortex)
    other.import_lines(export(cortex))
    for side, at in ((cortex, "2026-03-03T00:00:00Z"), (other, "2026-03-04T00:00:00Z")):
        for turn in ("first", "second"):
            side.write("feature", key="refunds", title=f"{turn} in {side.project}")
        [row] = [row for row in map(json.loads, export(side).splitlines()) if row["record"] == "injection"]
        assert not side.import_lines(lines(row | {"n": 2, "at": at, "text": side.project})).refused
    ours = "(SELECT project_id FROM projects WHERE name = $1)"
    daemon.sql(f"UPDATE findings SET wrong = true WHERE project_id = {ours}", cortex.project)

    cortex.merge_project(other.project, preview=False)

    other.write("feature", key="refunds", title="After the merge")
    titles = {revision.title for revision in other.revisions("refunds")}
    assert titles == {"Refunds"} | {
        f"{t} in {s.project}" for t in ("first", "second") for s in (cortex, other)
    }
    after = rows(daemon, other.project)
    assert (len(after["injections"]), json.loads(after["findings"][0])["wrong"]) == (3, True)


def test_a_merge_that_would_bring_back_what_was_purged_is_refused(cortex, other):
    commit = {"repository": "r", "sha": "abc1234", "what": "Bill Zebulon"}
    gone = [other.register_change(**commit), other.write("commitment", key="focus", title="Zebulon")]
    other.post("/purge", {"ids": [memory.id for memory in gone]}, dict)
    again = cortex.register_change(**commit, origin="import")
    cortex.write("commitment", key="focus", title="Refunds")
    with pytest.raises(Conflict, match=f"cortex purge {again.id} --project"):
        cortex.merge_project(other.project, preview=False)
    cortex.post("/purge", {"ids": [again.id]}, dict)
    cortex.merge_project(other.project, preview=False)
    assert [memory.title for memory in other.memories().memories] == ["Refunds"]


@pytest.mark.parametrize(
    ("incoming", "kept"), [("The word is [purged], [purged]", 1), ("A wholly different message", 2)]
)
def test_a_purge_does_not_make_every_message_of_that_key_the_same(daemon, cortex, other, incoming, kept):
    other.append("s1", [{"key": "1", "role": "user", "text": "The word is xylophone, I think"}])
    other.purge(PurgeIn(text="xylophone"))
    cortex.append("s1", [{"key": "1", "role": "user", "text": incoming}])
    cortex.merge_project(other.project, preview=False)
    assert len(rows(daemon, other.project)["messages"]) == kept


@pytest.mark.parametrize("into_the_older", [True, False])
def test_a_pin_passes_to_the_memory_that_wins_its_key(cortex, other, into_the_older):
    cortex.write("decision", key="queue", title="Use Redis", pinned=True)
    other.write("decision", key="queue", title="Use Redis 8")
    source, target = (other, cortex) if into_the_older else (cortex, other)
    source.merge_project(target.project, preview=False)
    assert (target.memory("queue").title, target.memory("queue").pinned) == ("Use Redis 8", True)
