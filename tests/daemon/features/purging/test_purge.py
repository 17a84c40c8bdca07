import json
from contextlib import suppress
from unittest.mock import AsyncMock

import asyncpg
import pytest

from cortex_memory.client import operations
from cortex_memory.daemon.features.purging import sweep
from cortex_memory.daemon.features.transfer.tables import DERIVED
from cortex_memory.daemon.store.write import writing
from cortex_memory.home import purging
from cortex_memory.home.spool import Spool
from cortex_memory.protocol import traces
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render import upkeep
from tests.daemons import Daemon, settle
from tests.filling import export, fill, tables_holding

# Fixed terms, ids and digests, and what is derived from memories.
PASSED_OVER = {*DERIVED, "projects", "tombstones"}
NOT_WORDS = {"action", "event", "kind", "origin", "retired", "role", "type", "memory_id", "settled", "shown"}
NOT_WORDS |= {"source", "successor", "superseded_by", "target"}
TRAILER = "Co-Authored-By: Claude <noreply@anthropic.com>"
PANDAS = "import pandas as pd"
OWN = "Zebulon asked us to bill the estate"


def say(api, *messages, session="s1"):
    batch = [{"key": str(n), "role": role, "text": text} for n, (role, text) in enumerate(messages)]
    api("POST", f"/sessions/{session}/messages", json={"messages": batch}).raise_for_status()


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
    say(api, ("user", "Hello"), ("assistant", "The word is okapi-9"))
    say(api, ("user", "Hello"), ("assistant", "The word is okapi-9"), ("assistant", "Anything else?"))
    exported = api("GET", "/export").content
    operations.purge(cortex, text="okapi-9")
    cortex.import_lines(exported)
    assert tables_holding(daemon, "okapi") == set()


def said(cortex, session):
    return [message.text for message in cortex.messages(session)]


def elsewhere(cortex):
    """A spool of this machine that no call to the test's daemon delivers."""
    return Spool(cortex.settings.home, "http://localhost:1", cortex.project)


def test_a_purge_by_id_leaves_the_lines_that_others_share(cortex, api):
    template = "Tested on the staging cluster"
    body = f"{OWN}\n\n{PANDAS}\n{template}\n\n{TRAILER}"
    change = cortex.register_change(repository="r", sha="c" * 40, what="Bill the estate twice", why=body)
    other = cortex.write("knowledge", title="Releases", body=template)
    unrelated = f"{PANDAS}\n{template}\n{TRAILER}"
    say(api, ("user", unrelated), session="unrelated")
    say(api, ("user", f"Commit this: {body}"), ("assistant", f"So: {OWN}."), session="related")
    spool = elsewhere(cortex)
    for sha, why in (("a", unrelated), ("b", f"As {OWN}")):
        spool.put("/memories", {"kind": "change", "sha": sha * 40, "what": f"Commit {sha}", "why": why})
    untouched = spool.waiting()[0].read_text()

    shown = operations.purge(cortex, ids=[change.id], dry_run=True)
    done = operations.purge(cortex, ids=[change.id])

    assert done == shown.model_copy(update={"dry_run": False})
    assert (done.shared, done.quoted_by) == ([PANDAS, template, TRAILER], [other.id])
    assert [(write.title, write.deleted) for write in done.spooled] == [("Commit b", False)]
    assert 'A spooled write loses the words: "Commit b"' in upkeep.purged(shown)
    first, second = (path.read_text() for path in spool.waiting())
    assert (first, json.loads(second)["body"]["why"]) == (untouched, "As [purged]")
    assert said(cortex, "related") == ["Commit this: [purged]", "So: [purged]."]
    say(api, ("user", f"{unrelated}\n{OWN}"), session="later")
    assert said(cortex, "unrelated") + said(cortex, "later") == [unrelated, f"{unrelated}\n[purged]"]


@pytest.mark.parametrize(
    ("line", "is_common"),
    [
        ("Signed-off-by: Ann Lee <ann@example.com>", True),
        ("\U0001f916 Generated with [Claude Code](https://claude.com/claude-code)", True),
        ("from __future__ import annotations", True),
        ("import { useState } from 'react';", True),
        ('if __name__ == "__main__":', True),
        ("def __init__(self, *args):", True),
        ("df = pd.read_csv(path)", True),
        ("pip install -r requirements.txt", True),
        ("--------------------", True),
        ("src/payments/refunds.py", True),
        ("https://crm.example.com/people/ottoline.html", False),
        ("import duties rose by a third", False),
        ("Door-code: 4417-2231", False),
        ('connect("db", "bluebird")', False),
        ("password = bluebird-seven", False),
        ("Ottoline is leaving (in March)", False),
    ],
)
def test_which_lines_anyone_might_write(line, is_common):
    when = {"at": "2026-03-02T00:00:00Z", "updated_at": "2026-03-02T00:00:00Z"}
    note = Memory(id="m_1", kind="knowledge", key="k", title="T", body=line, **when)
    assert bool(traces.common_lines([note])) == is_common


@pytest.mark.parametrize("growth", ["memory", "message", "spool"])
def test_a_purge_is_refused_if_it_has_grown_past_its_dry_run(cortex, api, growth):
    first = cortex.write("knowledge", title="The word is pangolin-3")
    operations.purge(cortex, text="pangolin-3", dry_run=True)
    if growth == "memory":
        cortex.write("decision", title="Keep pangolin-3")
    elif growth == "message":
        say(api, ("tool", "pangolin-3"))
    else:
        elsewhere(cortex).put("/memories", {"kind": "knowledge", "title": "pangolin-3"})

    with pytest.raises(Conflict, match="more than its dry run"):
        operations.purge(cortex, text="pangolin-3")

    assert cortex.memory(first.id)
    operations.purge(cortex, text="pangolin-3", dry_run=True)
    cortex.write("knowledge", title="Something else entirely")
    assert first.id in operations.purge(cortex, text="pangolin-3").ids


def test_a_dry_run_needs_no_turn_among_the_writers(cortex, daemon):
    note = cortex.write("knowledge", title="The staging host is called heron")
    turn = writing(daemon.services, cortex.project, "test")
    daemon.run(turn.__aenter__())
    try:
        assert operations.purge(cortex, ids=[note.id], dry_run=True).ids == [note.id]
    finally:
        daemon.run(turn.__aexit__(None, None, None))


def test_cortexs_own_terms_are_no_text_to_purge(cortex, api):
    fill(cortex)
    before = export(cortex)
    for term in ("assistant", "decisions", "knowledge", "created"):
        done = operations.purge(cortex, text=term, dry_run=True)
        assert (done.ids, done.others) == ([], {}), term
    assert export(cortex) == before


def test_text_goes_from_every_column_that_the_catalogue_lists_and_from_pg_stats(dsn, tmp_path, monkeypatch):
    """Each column gets a project of its own, so that no row goes only because of another column."""
    columns = """
        SELECT table_name, column_name, udt_name FROM information_schema.columns c
        WHERE table_schema = 'public' AND udt_name IN ('text', '_text', 'jsonb') AND is_generated = 'NEVER'
            AND EXISTS (
                SELECT FROM information_schema.columns
                WHERE table_name = c.table_name AND column_name = 'project_id'
            )
    """
    added = {"text": "coalesce({0}, '') || $1", "_text": "{0} || $1::text"}
    added["jsonb"] = "coalesce({0}, '{{}}') || jsonb_build_object('what', $1::text)"
    with Daemon(dsn, tmp_path, embed_model="none") as daemon, daemon.client() as first:
        fill(first)
        filled, planted = export(first), {}
        for table, column, type in daemon.sql(columns):
            if table in PASSED_OVER or column in NOT_WORDS or (table, column) == ("memories", "id"):
                continue
            with daemon.client() as cortex, suppress(asyncpg.ForeignKeyViolationError):  # a conversation's id
                cortex.import_lines(filled)
                cortex.post("/claims", {"holder": "ann", "paths": ["pay.py"]}, dict)
                ours = "project_id = (SELECT project_id FROM projects WHERE name = $2)"
                one_row = f"ctid = (SELECT ctid FROM {table} WHERE {ours} LIMIT 1)"
                update = (
                    f"UPDATE {table} SET {column} = {added[type].format(column)} WHERE {one_row} RETURNING 1"
                )
                if daemon.sql(update, "okapi-7", cortex.project):
                    planted[f"{table}.{column}"] = cortex.project
        daemon.sql("ANALYZE")
        assert "pg_stats" in tables_holding(daemon, "okapi")

        with monkeypatch.context() as patch:  # renewing the samples is slow, and once will do
            patch.setattr(sweep, "resample", AsyncMock(return_value=[]))
            for project in planted.values():
                with daemon.client(project) as cortex:
                    operations.purge(cortex, text="okapi-7")
        operations.purge(first, text="okapi-7")

        assert tables_holding(daemon, "okapi") == set()
    assert {"aliases.alias", "claims.path", "memories.agent", "sessions.branch", "events.change"} < set(
        planted
    )


def test_names_that_hold_the_text_go_and_stay_out(dsn, tmp_path):
    name = "Okapi-Deal"
    with Daemon(dsn, tmp_path) as daemon, daemon.client() as cortex:
        fact = cortex.write("fact", subject="the merger", predicate="is owned by", object="Ann")
        cortex.decide_merge("the merger", name, "accept")
        talk = [{"key": f"{name}-1", "role": "user", "text": "Hello there"}]
        for session in ("s1", name):
            cortex.append(session, talk, branch=f"feature/{name}")
        renames = [(f"{name}.py", "pay.py")]
        cortex.follow(renames=renames)
        cortex.post("/claims", {"holder": "ann", "paths": ["a.py", "b.py"], "branch": name}, dict)
        cortex.post("/claims", {"holder": name, "paths": ["a.py"]}, dict)
        exported = export(cortex)
        daemon.sql("ANALYZE")
        assert "pg_stats" in tables_holding(daemon, "okapi")
        daemon.sql("DELETE FROM claims")  # its samples outlive its rows

        assert not operations.purge(cortex, text=name).notices

        assert tables_holding(daemon, "okapi") == set()
        assert (cortex.memory(fact.id).status, said(cortex, "s1")) == ("active", ["Hello there"])
        assert cortex.append("s1", talk, branch=f"feature/{name}").stored == 0
        with pytest.raises(Invalid, match="purged"):
            cortex.append(name, talk)
        cortex.follow(renames=renames)
        assert cortex.import_lines(exported).refused
        assert tables_holding(daemon, "okapi") == set()


def test_a_write_that_waited_on_another_machine_brings_nothing_back(cortex, daemon):
    note = cortex.write("commitment", key="focus", title="Let Ottoline go")
    operations.purge(cortex, ids=[note.id], text="axolotl-5")
    spool = Spool(cortex.settings.home, daemon.url, cortex.project)
    for title in ("Let Ottoline go", "It is axolotl-5", "Refunds"):
        spool.put("/memories", {"kind": "commitment", "key": "focus", "title": title})
    assert (cortex.memory("focus").title, cortex.revisions("focus")) == ("Refunds", [])


def test_a_purged_commit_stays_out_after_a_rebase(cortex):
    def imported(sha, at):
        line = {
            "kind": "change",
            "repository": "r",
            "sha": sha * 40,
            "what": OWN,
            "at": at,
            "origin": "import",
        }
        return cortex.import_lines(json.dumps(line).encode()).stored

    assert imported("a", "2026-03-02T10:00:00+01:00")
    operations.purge(cortex, ids=["a" * 40])
    assert not imported("b", "2026-03-02T09:00:00Z")
    assert imported("c", "2026-03-03T09:00:00Z"), "another commit may say the same"


def test_a_purge_by_id_deletes_no_spooled_write_to_another_memory(cortex, daemon, tmp_path):
    title = "Update the dependencies"
    change = cortex.register_change(repository="r", sha="a" * 40, what=title)
    old = cortex.write("decision", key="queue", title="Use Redis for the queue")
    new = cortex.write("decision", title="Use Postgres for the queue", supersedes=old.id)
    here, elsewhere = (Spool(tmp_path, url, cortex.project) for url in (daemon.url, "https://team.example"))
    commit = {"kind": "change", "repository": "r", "what": title}
    here.put("/memories", commit | {"sha": "a" * 40})
    here.put("/memories", commit | {"sha": "b" * 40, "why": "Pin urllib3"})
    here.put("/memories", {"kind": "decision", "key": "queue", "title": "Use Postgres with SKIP LOCKED"})
    elsewhere.put("/memories", commit | {"sha": "a" * 40, "why": "Another team's"})

    found = purging.cuts(here, None, [title, old.title], [change, cortex.memory(old.id)])

    assert new.key == "queue"
    assert [cut.shown.file for cut in found if cut.shown.deleted] == [str(here.waiting()[0])]
    assert len(found) == 3, "the two other commits only lose the words"


def test_a_secret_that_an_earlier_release_stored_can_be_purged(cortex, daemon):
    secret = "glpat-" + "q8Zr4Tn1Xb7Lm2Vc9Kd3"
    note = cortex.write("knowledge", title="Deploy")
    daemon.sql("UPDATE memories SET body = $2 WHERE id = $1", note.id, secret)
    assert operations.purge(cortex, text=secret, reason=f"Leaked {secret}").ids == [note.id]
    assert tables_holding(daemon, "q8Zr4Tn1") == set()


def test_a_dry_run_counts_the_injections_that_will_be_blanked(cortex, daemon):
    note = cortex.write("knowledge", title="Ottoline left", pinned=True)
    cortex.hook(event="start", session="s1", agent="claude-code")
    assert operations.purge(cortex, ids=[note.id], dry_run=True).others["injections"] == 1
    operations.purge(cortex, ids=[note.id])
    assert tables_holding(daemon, "Ottoline left") == set()
