"""Secrets never reach the store, identities are never changed, and each reply says what it masked."""

import json

import pytest

from cortex_memory.client import operations
from cortex_memory.client.history.importing import import_git
from cortex_memory.client.history.register import register_change
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render import upkeep
from tests.filling import export, lines
from tests.servers import free_port

FILL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
TOKEN = "ghp_" + FILL
SAID = "Masked as [REDACTED]"


@pytest.fixture
def workspace(repo, cortex):
    return Workspace(repo.path, repo.path, cortex)


def is_stored(cortex, text):
    return text.encode() in export(cortex)


def test_keys_paths_and_branches_that_only_look_secret_stay_as_they_are(cortex):
    keys = ["sk-1042-fix-login-redirect-loop", "sk-1077-add-invoice-pdf-export", "token: rotate2x"]
    for key in keys:
        cortex.write("feature", key=key, title="Work", branch=key, paths=[f"notes/{key}.md"])
    assert len(cortex.memories().memories) == 3
    for key in keys:
        feature = cortex.memory(key)
        assert (feature.key, feature.branch, feature.paths) == (key, key, [f"notes/{key}.md"])


@pytest.mark.parametrize("given", [{"key": TOKEN}, {"branch": f"fix/{TOKEN}"}, {"paths": ["a.py", TOKEN]}])
def test_an_identity_with_a_credential_is_refused(cortex, api, given):
    [field] = given
    with pytest.raises(Invalid, match=f"{field}: .*credential"):
        cortex.write("knowledge", title="Note", **given)
    reply = api("POST", "/memories", json={"kind": "knowledge", "title": "Note", **given})
    assert reply.status_code == 422 and FILL not in reply.text
    done = cortex.import_lines(
        lines({"kind": "knowledge", "title": "A", **given}, {"kind": "knowledge", "title": "B"})
    )
    assert (done.stored, [refusal.line for refusal in done.refused]) == (1, [1])
    assert not is_stored(cortex, FILL)


def test_history_with_a_credential_in_a_path_is_kept_without_that_path(workspace, repo, cortex):
    first = repo.commit("Add a dump", {f"{TOKEN}.txt": "one\ntwo\n", "a.py": "1\n"})
    repo.git("mv", f"{TOKEN}.txt", "dump.txt")
    repo.commit("Rename it")
    report = import_git(workspace)
    assert (report.imported, report.refused) == (2, []) and report.masked
    assert cortex.memory(first).paths == ["a.py"] and "credential" in cortex.memory(first).git_note
    done = register_change(workspace, sha=first, why="To debug")
    assert (done.memory.body, done.memory.paths) == ("To debug", ["a.py"])
    message = {"key": "1", "role": "assistant", "tool": "Write", "text": "{}", "paths": [TOKEN, "a.py"]}
    cortex.append("s1", [message], branch=TOKEN)
    assert [message.paths for message in cortex.messages("s1")] == [["a.py"]]
    assert not is_stored(cortex, FILL)


def test_an_export_whose_keys_hold_credentials_loses_no_memory(cortex):
    record = {"record": "memory", "kind": "knowledge", "title": "Old", "at": "2025-01-01T00:00:00Z"}
    old = [record | {"id": f"m_{n}", "key": f"{TOKEN}{n}", "updated_at": record["at"]} for n in range(2)]
    assert cortex.import_lines(lines(*old)).stored == 2
    assert len(cortex.memories().memories) == 2 and not is_stored(cortex, FILL)


def test_a_committed_env_file_stays_out_of_the_diff(workspace, repo, cortex):
    repo.commit("Configure", {".env": "COLOUR=teal\n", ".env.example": "COLOUR=\n", "a.py": "print(1)\n"})
    done = register_change(workspace, why="To run it")
    diff = cortex.memory(done.memory.id).diff
    assert "teal" not in diff and "+COLOUR=\n" in diff and "print(1)" in diff
    assert SAID in upkeep.registered(done) and "diff" in upkeep.registered(done)


def test_replies_over_http_say_what_was_masked(cortex, api):
    note = api("POST", "/memories", json={"kind": "knowledge", "title": "Deploy", "body": TOKEN}).json()
    assert note["masked"] == ["body"]
    edit = {"revision": 1, "title": f"Use {TOKEN}"}
    assert api("POST", f"/memories/{note['id']}/edit", json=edit).json()["masked"] == ["title"]
    assert "masked" not in api("POST", "/memories", json={"kind": "knowledge", "title": "Plain"}).json()
    assert cortex.write("fact", subject="db", predicate="password", object="hunter2").masked == ["object"]
    messages = [{"key": str(n), "role": "user", "text": text} for n, text in enumerate([TOKEN, "Hello"])]
    assert cortex.append("s1", messages).masked == 1
    assert any("masked" in notice for notice in cortex.search(f"who uses {TOKEN}").notices)
    assert not is_stored(cortex, FILL)


def test_the_terminal_says_what_was_masked(cli, tmp_path):
    assert SAID in cli("remember", f"Deploy with {TOKEN}").stdout
    assert SAID not in cli("remember", "Deploy on Mondays").stdout
    (tmp_path / "notes.jsonl").write_text(json.dumps({"kind": "knowledge", "title": TOKEN}))
    assert "masked in 1 record" in cli("import", "jsonl", str(tmp_path / "notes.jsonl")).stdout


def test_a_spooled_write_says_so_too(daemon, repo, tmp_path):
    repo.commit("Start", {"a.py": "1\n"})
    with daemon.client(server=f"http://127.0.0.1:{free_port()}", home=tmp_path) as away:
        workspace = Workspace(repo.path, repo.path, away)
        note = upkeep.written(operations.remember(workspace, "knowledge", title="Deploy", body=TOKEN))
        change = upkeep.registered(register_change(workspace, why=TOKEN))
    assert all("spooled" in reply and SAID in reply for reply in (note, change))
