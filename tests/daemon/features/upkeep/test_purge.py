import json

import pytest

from cortex_memory.client import operations
from cortex_memory.home.spool import Spool
from cortex_memory.protocol.errors import Invalid, NotFound
from tests.daemons import settle


def tables_holding(daemon, word):
    """Asks the catalogue, so that a table added later is covered too."""
    tables = [row[0] for row in daemon.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    return {
        name for name in tables if daemon.sql(f"SELECT FROM {name} t WHERE t::text ILIKE $1", f"%{word}%")
    }


def say(api, *messages):
    batch = [{"key": str(n), "role": role, "text": text} for n, (role, text) in enumerate(messages)]
    api("POST", "/sessions/s1/messages", json={"messages": batch}).raise_for_status()


def test_a_purged_change_is_in_no_table_and_no_import_brings_it_back(cortex, daemon, api):
    commit = {
        "repository": "r",
        "sha": "c" * 40,
        "what": 'Bill "Zebulon" Quartermain twice',
        "diff": "+Zebulon",
    }
    change = cortex.register_change(**commit, files=["zebulon.py"])
    cortex.register_change(**commit | {"what": "Refund Zebulon Quartermain"})
    kept = cortex.write("knowledge", title="Refunds take three days")
    api("POST", "/links", json={"source": kept.id, "target": change.id}).raise_for_status()
    messages = [
        ("user", "Record that, please"),
        ("assistant", f"I wrote {json.dumps(commit['what'])} down."),
        ("tool", f"[{change.id}] Refund Zebulon Qu…"),
    ]
    say(api, *messages)
    settle(cortex)
    assert cortex.search("Zebulon").hits
    assert tables_holding(daemon, "zebulon") >= {"memories", "revisions", "passages", "events", "messages"}

    done = operations.purge(cortex, ids=[change.id], reason="A customer's name")

    assert (done.ids, done.messages) == ([change.id], 2)
    assert tables_holding(daemon, "zebulon") == set()
    assert "Zebulon" not in cortex.search("Refund Zebulon").model_dump_json()
    assert cortex.memory(kept.id).revision == 1
    say(api, *messages)
    again = cortex.import_lines(json.dumps(commit | {"kind": "change", "origin": "import"}).encode())
    assert "purged" in again.refused[0].reason
    assert tables_holding(daemon, "zebulon") == set()


def test_text_is_purged_from_memories_conversations_and_the_spool(cortex, daemon, api):
    note = cortex.write("knowledge", key="door", title="Office", body="The word is xylophone-42")
    cortex.write("knowledge", key="door", title="Office", body="Ask at the desk")
    say(api, ("user", "x" * 150 + " xylophone-42 opens it"), ("assistant", "Noted, with thanks."))
    spool = Spool(cortex.settings.home, cortex.settings.server, cortex.project)
    spool.put("/memories", {"kind": "nonsense", "title": "xylophone-42"})

    assert operations.purge(cortex, text="xylophone-42").ids == [note.id]

    assert tables_holding(daemon, "xyloph") == set()
    assert list(spool.folder.iterdir()) == []
    assert "[purged] opens it" in api("GET", "/sessions/s1/messages").text
    assert cortex.search("noted thanks").hits


def test_purging_an_episode_blanks_its_messages(cortex, daemon, api):
    say(api, ("user", "Marzipan"), ("tool", "ate the marzipan"))
    operations.purge(cortex, ids=[cortex.memories().memories[0].id])
    assert tables_holding(daemon, "marzipan") == set()


def test_a_keyless_note_stays_out_until_someone_writes_it_on_purpose(cortex):
    note = {"title": "Ottoline is leaving", "request_id": "first"}
    operations.purge(cortex, ids=[cortex.write("knowledge", **note).id])
    assert cortex.import_lines(b'{"kind": "knowledge", "title": "Ottoline is leaving"}').stored == 0
    with pytest.raises(Invalid, match="purged"):
        cortex.write("knowledge", **note)
    assert cortex.write("knowledge", title=note["title"]).status == "active"


def test_a_dry_run_changes_nothing_and_names_backups_and_quotes(cortex, daemon):
    note = cortex.write("knowledge", title="The staging host is called heron")
    quoting = cortex.write("decision", title="Hosts", body="The staging host is called heron, as ever")
    backup = daemon.settings.home / "backups" / "manual.zip"
    backup.parent.mkdir(exist_ok=True)
    backup.touch()

    done = operations.purge(cortex, ids=[note.id], dry_run=True)

    assert (done.ids, done.quoted_by) == ([note.id], [quoting.id])
    assert str(backup) in done.backups
    assert cortex.act("pin", note.id).pinned


def test_purging_the_latest_fact_reinstates_the_one_before(cortex):
    facts = [
        cortex.write("fact", subject="Ada", predicate="lives in", object=city, at=at)
        for city, at in (("Chicago", "2024-01-01"), ("Boston", "2025-01-01"))
    ]
    operations.purge(cortex, ids=[facts[1].id])
    assert cortex.memory(facts[0].id).status == "active"
    with pytest.raises(NotFound):
        cortex.memory(facts[1].id)


def test_a_conversation_that_arrives_after_the_purge_is_scrubbed(cortex, daemon, api):
    note = cortex.write("knowledge", title="Payroll", body='- "Wilhelmina" earns the most of all')
    operations.purge(cortex, ids=[note.id], text="quokka-77")
    call = json.dumps({"body": f"First\n{note.body}\nquokka-77"})
    say(api, ("user", f"Note {note.body}, and (quokka-77)."), ("assistant", call))
    checkpoint = {"kind": "episode", "title": "Asked about quokka-77", "body": note.body}
    hook = {"event": "checkpoint", "session": "s1", "checkpoint": checkpoint}
    api("POST", "/hooks", json=hook).raise_for_status()
    assert "Note [purged], and ([purged])." in api("GET", "/sessions/s1/messages").text
    assert tables_holding(daemon, "wilhelmina") == tables_holding(daemon, "quokka") == set()


def test_an_export_from_before_the_purge_brings_no_conversation_back(cortex, daemon, api):
    say(api, ("user", "Hello"), ("assistant", "The word is narwhal-9"))
    say(api, ("user", "Hello"), ("assistant", "The word is narwhal-9"), ("assistant", "Anything else?"))
    exported = api("GET", "/export").content
    operations.purge(cortex, text="narwhal-9")
    cortex.import_lines(exported)
    assert tables_holding(daemon, "narwhal") == set()
