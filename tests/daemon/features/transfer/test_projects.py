import pytest

from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.teams import Audit, Merged, NewToken, ProjectHits, Projects
from tests.filling import export, fill, rows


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
