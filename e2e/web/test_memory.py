"""The page of one memory."""

import json

from playwright.sync_api import expect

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


def test_an_edit_cannot_overwrite_a_later_one(page, cortex):
    note = cortex.write("knowledge", key="k", title="First")
    page.goto(f"memories/{note.id}")
    cortex.write("knowledge", key="k", title="Theirs")
    submit(page, "e", "Save", title="Mine")
    expect(page.locator("dialog[open] .problem")).to_contain_text("revision")
    expect(page.locator("dialog[open] [name=title]")).to_have_value("Mine")
    assert cortex.memory("k").title == "Theirs"
    assert "409" in page.errors.pop()  # Chromium logs every refused request
