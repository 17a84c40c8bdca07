"""The page of one memory."""

import json

import pytest
from playwright.sync_api import expect

from cortex_memory.protocol.errors import Conflict
from e2e.harness.page import press, submit


def test_edit_pin_supersede_forget_and_restore(page, cortex):
    old = cortex.write("decision", title="Use npm", body="\nAs everyone does", alternatives=["yarn"])
    page.goto(f"memories/{old.id}")
    submit(page, "e", "Save", title="Use npm 11", alternatives="yarn\nbun")
    expect(page.locator("h1")).to_have_text("Use npm 11")
    expect(page.locator("summary")).to_contain_text("1. Use npm")
    press(page, "p")
    edited = cortex.memory(old.id)
    assert (edited.body, edited.alternatives, edited.pinned) == (old.body, ["yarn", "bun"], True)

    with page.expect_navigation():
        submit(page, "s", "Supersede", title="Use pnpm")
    expect(page.locator("main .row").first).to_contain_text("replaces Use npm 11")
    new = cortex.memory(old.id).superseded_by
    with page.expect_navigation():
        submit(page, "f", "Forget", reason="Too early")
    assert cortex.memory(new).status == "forgotten"
    assert "Too early" in json.dumps(cortex.get("/audit", dict))
    press(page, "r")
    assert cortex.memory(new).status == "active"


def refused(page, button="Save"):
    """Press a button in a tab that is out of date. The page is loaded anew, to say why."""
    with page.expect_navigation():
        page.locator("dialog[open]").get_by_role("button", name=button).click()
    assert "409" in page.errors.pop()  # Chromium logs every refused request
    return page.locator("dialog[open]")


def test_after_another_save_both_texts_are_shown_and_mine_can_be_saved(page, cortex):
    note = cortex.write("knowledge", key="k", title="First", body="Old note")
    page.goto(f"memories/{note.id}")
    page.keyboard.press("e")
    page.get_by_label("Title").first.fill("Mine")
    cortex.write("knowledge", key="k", title="Theirs", body="Their note")
    dialog = refused(page)
    expect(dialog.locator(".problem")).to_contain_text("newer revision")
    expect(dialog.locator(".theirs")).to_contain_text("Theirs")
    assert cortex.memory("k").title == "Theirs"

    page.reload()
    expect(dialog.locator("[name=title]")).to_have_value("Mine")
    dialog.locator("[name=title]").focus()
    press(page, "Enter")
    saved = cortex.memory("k")
    assert (saved.title, saved.body) == ("Mine", "Their note")
    expect(dialog).to_have_count(0)


@pytest.mark.parametrize("meanwhile", ["superseded", "forgotten"])
def test_an_edit_does_not_land_on_a_memory_that_was_retired_meanwhile(page, cortex, meanwhile):
    old = cortex.write("decision", title="Use npm")
    page.goto(f"memories/{old.id}")
    page.keyboard.press("e")
    page.get_by_label("Title").first.fill("Use npm 11")
    if meanwhile == "superseded":
        cortex.write("decision", title="Use pnpm", supersedes=old.id)
    else:
        cortex.act("forget", old.id)
    dialog = refused(page)
    expect(dialog.locator(".problem")).to_contain_text("nothing was saved")
    expect(dialog.locator("[name=title]")).to_have_value("Use npm 11")
    assert cortex.memory(old.id).title == "Use npm"


def test_cancel_drops_what_was_typed(page, cortex):
    page.goto(f"memories/{cortex.write('knowledge', title='First').id}")
    title = page.locator("#edit [name=title]")
    submit(page, "e", "Cancel", title="A slip")
    expect(title).to_have_value("First")
    page.reload()
    expect(title).to_have_value("First")


def test_a_forgotten_memory_is_listed_and_restored_from_activity(page, cortex):
    note = cortex.write("knowledge", title="Refunds take three days", at="2020-01-01")
    cortex.act("forget", note.id)
    page.get_by_role("link", name="Forgotten memories").click()
    expect(page.locator("#timeline .title")).to_have_text([note.title])
    page.keyboard.press("j")
    press(page, "r")
    assert cortex.memory(note.id).status == "active"


def test_a_fact_is_edited_by_its_parts_and_an_ended_one_can_hold_again(page, cortex):
    old = cortex.write("fact", subject="Billing", predicate="runs on", object="Herokuu", at="2024-01-01")
    page.goto(f"memories/{old.id}")
    expect(page.locator("#edit [name=title]")).to_have_count(0)
    submit(page, "e", "Save", object="Heroku")
    expect(page.locator("h1")).to_have_text("Billing runs on Heroku")

    new = cortex.write("fact", subject="Billing", predicate="runs on", object="Fly", at="2025-01-01")
    with pytest.raises(Conflict, match=new.id):
        cortex.act("restore", old.id)
    page.reload()
    expect(page.locator("main > .notice a")).to_have_text(new.title)
    press(page, "r")
    assert [fact.title for fact in cortex.items(kind=["fact"]).memories] == ["Billing runs on Heroku"]


def test_a_due_date_is_set_and_cleared(page, cortex):
    promise = cortex.write("commitment", title="Rotate the keys")
    page.goto(f"memories/{promise.id}")
    with page.expect_navigation():
        submit(page, "e", "Save", due="2020-03-02")
    expect(page.get_by_label("Details")).to_contain_text("02 Mar 2020, 23:59")
    expect(page.locator("main > header")).to_contain_text("overdue")
    with page.expect_navigation():
        submit(page, "e", "Save", due="")
    assert cortex.memory(promise.id).due is None


def test_every_revision_and_a_long_title_are_shown(page, cortex):
    title = "決済は必ず整数で保存する" * 10
    for n in range(23):
        note = cortex.write("knowledge", key="k", title=title, body=f"Wording {n}")
    page.goto("activity")
    page.get_by_role("link", name=title, exact=True).click()
    expect(page.locator("h1")).to_have_text(title)
    page.get_by_role("link", name="Show all 22").click()
    expect(page.locator("main details")).to_have_count(note.revision - 1)
