from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex_memory.protocol.errors import Conflict, Invalid


def found(cortex, query, **options):
    return [hit.id for hit in cortex.search(query, **options).hits]


def test_an_edit_is_a_new_revision_that_search_finds(cortex, api):
    note = cortex.write("decision", title="Retry thrice", body="Gateway drops calls", choice="Backoff")
    edited = cortex.act("edit", note.id, revision=1, title="Retry twice", fields={"alternatives": "Queue"})

    assert (edited.revision, edited.body, edited.choice) == (2, "Gateway drops calls", "Backoff")
    assert edited.alternatives == ["Queue"]
    assert found(cortex, "twice") == [note.id]
    assert api("GET", f"/memories/{note.id}/revisions").json()["revisions"][0]["title"] == "Retry thrice"


def test_an_edit_does_not_land_on_what_no_agent_is_given(cortex):
    old = cortex.write("decision", title="Use npm")
    new = cortex.write("decision", title="Use pnpm", supersedes=old.id)
    with pytest.raises(Conflict, match=f"Edit {new.id} instead"):
        cortex.act("edit", old.id, revision=1, title="Use npm 11")
    cortex.act("forget", new.id)
    with pytest.raises(Conflict, match="Restore it first"):
        cortex.act("edit", new.id, revision=1, title="Use pnpm 10")
    assert [cortex.memory(each.id).title for each in (old, new)] == ["Use npm", "Use pnpm"]


def test_of_edits_from_one_revision_only_one_is_saved(cortex, api):
    note = cortex.write("knowledge", title="Deploys")

    def edit(n):
        return api("POST", f"/memories/{note.id}/edit", json={"revision": 1, "body": f"by {n}"})

    with ThreadPoolExecutor(4) as pool:
        replies = sorted(pool.map(edit, range(4)), key=lambda reply: reply.status_code)
    assert [reply.status_code for reply in replies] == [200, 409, 409, 409]
    assert cortex.memory(note.id).body == replies[0].json()["body"]


@pytest.mark.parametrize(
    "change", [{"fields": {"sha": "abc"}}, {"fields": {"status": "a/b"}}, {"title": " "}]
)
def test_a_bad_edit_is_refused(cortex, change):
    feature = cortex.write("feature", title="Single sign-on")
    with pytest.raises(Invalid):
        cortex.act("edit", feature.id, revision=1, **change)


def test_an_import_leaves_an_edit_alone(cortex):
    commit = {"repository": "r", "sha": "a" * 40, "what": "wip", "origin": "import"}
    cortex.act(
        "edit",
        cortex.register_change(**commit).id,
        revision=1,
        title="Add SSO",
        fields={"risks": "X"},
    )
    again = cortex.register_change(**commit)
    assert (again.title, again.risks) == ("Add SSO", ["X"])


def test_editing_a_facts_object_restates_it(cortex):
    fact = cortex.write("fact", subject="api", predicate="port", object="8000")
    assert cortex.act("edit", fact.id, revision=1, fields={"object": "9000"}).title == "api port 9000"


def test_a_pinned_memory_is_in_every_briefing(cortex):
    note = cortex.write("knowledge", title="Never push to main")
    cortex.act("pin", note.id)
    assert f"## Pinned\n- [{note.id}]" in cortex.context("something else").text
    cortex.act("pin", note.id, pinned=False)
    assert "## Pinned" not in cortex.context("something else").text


def test_forgetting_is_logged_and_can_be_undone(cortex, daemon):
    note = cortex.write("knowledge", title="Flaky websocket test")
    cortex.act("forget", note.id, reason="It was the VPN")
    assert found(cortex, "websocket", history=True) == []
    [event] = daemon.sql("SELECT note FROM events WHERE memory_id = $1 AND action = 'forgotten'", note.id)
    assert event["note"] == "It was the VPN"

    assert cortex.act("restore", note.id).status == "active"
    assert found(cortex, "websocket") == [note.id]


def test_superseding_can_be_undone_but_makes_no_cycle(cortex):
    old, new = (cortex.write("decision", title=title) for title in ("Tabs", "Spaces"))
    assert cortex.act("supersede", old.id, by=new.id).valid_to == new.at
    with pytest.raises(Conflict):
        cortex.act("supersede", new.id, by=old.id)
    cortex.act("forget", old.id)
    assert cortex.act("restore", old.id).status == "superseded"
    restored = cortex.act("restore", old.id)
    assert (restored.status, restored.superseded_by, restored.valid_to) == ("active", None, None)


def test_the_current_entry_wins_and_the_superseded_one_is_history(cortex, cli):
    old = cortex.register_change(repository="r", sha="a" * 40, what="We use npm", at="2025-01-02T12:00")
    new = cortex.register_change(
        repository="r", sha="b" * 40, what="We use pnpm", at="2025-03-04T12:00", supersedes=old.id
    )
    assert found(cortex, "do we use npm or pnpm?") == [new.id]
    shown = cli("search", "do we use npm or pnpm?", "--history").stdout
    assert "bbbbbbbbbb, 2025-03-04)" in shown
    assert "aaaaaaaaaa, 2025-01-02, superseded" in shown
    assert found(cortex, "do we use npm?", history=True) == [new.id, old.id]


def test_the_editor_may_save_with_a_byte_order_mark_and_crlf(cortex, cli, tmp_path):
    note = cortex.write("knowledge", title="Old", body="Words")
    saved = tmp_path / "saved.md"
    saved.write_bytes("\ufeffCafé hours\r\n\r\nOpen late\r\n".encode())
    editor = {"VISUAL": f"cp {saved}"}
    assert "Open late" in cli("edit", note.id, "--revision", 7, env=editor, check=False).stderr
    cli("edit", note.id, env=editor)
    edited = cortex.memory(note.id)
    assert (edited.title, edited.body, edited.revision) == ("Café hours", "Open late", 2)
