"""The inbox."""

import json
import re

import pytest
from playwright.sync_api import expect

from cortex_memory.client.api import Api
from cortex_memory.home.settings import Settings
from e2e.harness.page import MARKUP, PHONE, fits_the_screen, press, serious_findings


def conflict(cortex):
    older, newer = (cortex.write("decision", title="Indentation", choice=how) for how in ("Tabs", "Spaces"))
    cortex.post("/links", {"source": newer.id, "target": older.id, "type": "contradicts"}, dict)
    return older, newer


def waiting(page):
    return page.locator("#waiting .row")


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ("aaa", ("superseded", "active", "active", "merged")),
        ("ddd", ("active", "active", "forgotten", "dismissed")),
        ("oda", ("active", "superseded", "forgotten", "merged")),
    ],
)
def test_one_key_settles_each_row_and_one_undoes_it(page, cortex, keys, outcome):
    older, newer = conflict(cortex)
    for name, task in (("Kubernetes", "billing"), ("Kubernets", "mail")):
        cortex.write("fact", subject=name, predicate="runs", object=task, many=True)
    proposal = {
        "record": "memory",
        "id": "m_proposed001",
        "kind": "knowledge",
        "key": "p",
        "retired": "proposed",
    }
    words = {"title": "Lock first", "body": "Fixed four times"}
    dated = dict.fromkeys(("at", "updated_at"), "2026-01-01T00:00:00Z")
    assert cortex.import_lines(json.dumps(proposal | words | dated).encode()).stored

    def standing():
        [merge] = cortex.merges().merges
        return (*(cortex.memory(ref).status for ref in (older.id, newer.id, "p")), merge.status)

    page.set_viewport_size(PHONE)
    page.goto("inbox")
    expect(waiting(page)).to_contain_text(
        [re.compile("Spaces.*Tabs", re.S), "Fixed four times", "Kubernets runs mail"]
    )
    for key in keys:
        assert fits_the_screen(page)
        press(page, key)
    expect(page.locator(".empty")).to_contain_text("Nothing to settle")
    assert standing() == outcome
    assert serious_findings(page) == []

    for count in (1, 2, 3):
        press(page, "u")
        expect(waiting(page)).to_have_count(count)
    assert standing() == ("active", "active", "proposed", "proposed")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)


def test_a_choice_in_a_stale_tab_is_refused_and_says_why(page, cortex):
    older, newer = conflict(cortex)
    page.goto("inbox")
    cortex.act("supersede", older.id, by=newer.id)
    press(page, "d")
    expect(page.locator(".problem")).to_contain_text("settled already")
    expect(page.locator(".settled")).to_contain_text("The newer holds")

    cortex.act("restore", older.id)
    press(page, "u")
    expect(page.locator(".problem")).to_contain_text("nothing was undone")
    expect(waiting(page)).to_have_count(1)
    assert ["409" in page.errors.pop() for _ in range(2)] == [True, True]  # Chromium logs each refusal


def test_a_teammates_rule_pin_and_edit_wait_until_accepted(page, host, cortex, machine):
    theirs = machine.repo()
    remote = machine.top / "remote.git"
    theirs.git("clone", "--bare", ".", remote)
    theirs.git("remote", "add", "origin", remote)
    theirs.git("config", "user.name", "Ann Lee")
    machine.cortex("init", theirs.path, "--project", cortex.project, "--client", "claude")
    her_settings = Settings(home=machine.settings["CORTEX_HOME"], server=machine.server)
    with Api(cortex.project, settings=her_settings) as ann:
        note = ann.write("knowledge", title="The gateway's timeout", body="It gives up after 10 s")
        rule = ann.write("decision", title=f"No shell {MARKUP}", forbid=["shell=True"], pinned=True)
    machine.cortex("share", "origin", "--yes", cwd=theirs.path)
    ours = host.top / cortex.project
    theirs.git("clone", remote, ours)
    for name in (".cortex.yml", ".cortex-sharing.yml"):
        (ours / name).write_text((theirs.path / name).read_text())
    host.cortex("init", ours, "--client", "claude")
    host.cortex("sync", cwd=ours)

    page.goto("inbox")
    expect(waiting(page)).to_contain_text(
        [re.compile("Ann Lee pinned"), re.compile("sent a rule.*shell=True", re.S)]
    )
    expect(waiting(page).first).to_contain_text(MARKUP)
    press(page, "a")
    press(page, "d")
    assert (cortex.memory(rule.id).pinned, cortex.offers().total) == (True, 0)
    page.keyboard.press("j")  # to the earlier of the two choices
    press(page, "u")
    assert (cortex.memory(rule.id).pinned, [offer.type for offer in cortex.offers().offers]) == (
        False,
        ["pin"],
    )

    with Api(cortex.project, settings=her_settings) as ann:
        ann.act("edit", note.id, revision=1, body=f"It gives up after 20 s {MARKUP}", tags=["ci"])
    cortex.act("edit", note.id, revision=1, body="It gives up after 30 s")
    machine.cortex("sync", cwd=theirs.path)
    host.cortex("sync", cwd=ours)
    page.reload()
    page.set_viewport_size(PHONE)
    edit = waiting(page).filter(has_text="Ann Lee edited")
    expect(edit.locator("mark")).to_contain_text(["30", MARKUP, "ci"])
    assert fits_the_screen(page) and serious_findings(page) == []
    edit.locator(".title").focus()
    press(page, "a")
    assert "20 s" in cortex.memory(note.id).body
    press(page, "u")
    assert "30 s" in cortex.memory(note.id).body
    expect(edit).to_be_visible()
