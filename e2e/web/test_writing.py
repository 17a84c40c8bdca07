"""Writing a decision, a gotcha or a rule on the page."""

import json

from playwright.sync_api import expect

from e2e.harness.page import PHONE, fits_the_screen, press


def type_in_turn(page, *texts):
    for text in texts:
        page.keyboard.type(text)
        page.keyboard.press("Tab")


def test_a_decision_replaces_an_older_one_by_keyboard_on_a_phone(page, cortex):
    old = cortex.write("decision", title="Install with npm", body="Everyone has it", pinned=True)
    other = cortex.write("decision", title="Store money as cents")
    page.set_viewport_size(PHONE)
    press(page, "n")
    expect(page.get_by_label("Title")).to_be_focused()
    type_in_turn(page, "Install with pnpm", "It is faster", "yarn")
    page.keyboard.press("Control+Enter")

    expect(page.locator("h1")).to_have_text("Does this replace one?")
    expect(page.locator("form .row").first).to_contain_text("Everyone has it")
    expect(page.get_by_label(old.title)).to_be_focused()
    assert fits_the_screen(page)
    page.keyboard.press("r")
    expect(page.locator(".problem")).to_contain_text("Tick at least one")
    page.keyboard.press("Space")
    press(page, "r")
    new = cortex.memory(cortex.memory(old.id).superseded_by)
    assert (new.title, new.body, new.alternatives) == ("Install with pnpm", "It is faster", ["yarn"])
    assert (new.origin, new.pinned, cortex.memory(other.id).status) == ("user", True, "active")

    page.keyboard.press("j")
    press(page, "u")
    assert (cortex.memory(old.id).status, cortex.memory(new.id).pinned) == ("active", False)


def test_a_rule_that_is_written_on_the_page_is_held_by_the_guard(page, host, history):
    page.goto("write")
    page.get_by_label("Title").fill("Never charge through a shell")
    page.get_by_role("link", name="Rule", exact=True).click()
    expect(page.locator("h1")).to_have_text("New rule")
    expect(page.get_by_label("Title")).to_have_value("Never charge through a shell")
    page.get_by_label("Forbidden texts").fill("shell=True")
    page.get_by_label("Files or folders").fill("pay.py")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("h1")).to_have_text("Never charge through a shell")  # nothing is like it

    for path in ("src/pay.py", "src/tax.py"):
        history.write(path, (history.path / path).read_text() + f"run({path!r}, shell=True)\n")
    findings = json.loads(host.cortex("check", "--json", cwd=history.path).stdout)["findings"]
    assert [found["path"] for found in findings if found["kind"] == "breaks-rule"] == ["src/pay.py"]


def test_a_gotcha_on_an_unknown_file_is_queried_once(page, cortex):
    cortex.register_change(repository="shop", sha="abc1234", what="Charge", files=["src/payment.py"])
    page.goto("write?kind=gotcha")
    page.get_by_label("Title").fill("A retry may charge twice")
    page.get_by_label("Files or folders").fill("paymnt.py\npayment.py:charge")
    page.keyboard.press("Control+Enter")
    expect(page.locator("form .problem")).to_contain_text("Did you mean src/payment.py?")
    assert cortex.items(kind=["knowledge"]).memories == []
    press(page, "Control+Enter")
    [note] = cortex.items(kind=["knowledge"]).memories
    assert (note.category, note.paths) == ("gotcha", ["paymnt.py", "src/payment.py"])
