"""The map of the code and a file's page, on a real history."""

import pytest
from playwright.sync_api import expect

from e2e.harness.page import PHONE, fits_the_screen, press, serious_findings


def tiles(page):
    return page.locator("a.tile:not(.folder):visible")


@pytest.fixture
def notes(host, history):
    """On src/pay.py: a gotcha below the fix, a decision above it, and a rule for its folder."""
    charge = (history.path / "src/pay.py").read_text()
    history.commit(
        "Add refunds", {"src/pay.py": f"LIMIT = 100\n\n\n{charge}\n\ndef refund(card):\n    undo(card)\n"}
    )
    for words, *options in (
        ("Refunds take a day", "--kind", "gotcha", "--path", "src/pay.py:refund"),
        ("The limit is the bank's", "--kind", "decision", "--path", "src/pay.py:1-1"),
        ("Never print a card", "--kind", "decision", "--forbid", "print(", "--path", "src"),
    ):
        host.cortex("remember", words, *options, cwd=history.path)
    host.cortex("sync", cwd=history.path)


def test_the_map_has_todays_files_and_a_file_its_memories_by_line(page, host, history, notes):
    page.goto("map")
    told = [tile.get_attribute("title") for tile in tiles(page).all()]
    assert [each for each in told if each.startswith("src/")] == [
        "src/tax.py: 4 changes, 0 reasons, 1 guarded fix, 1 rule",  # the first was to vat.py
        "src/pay.py: 3 changes, 2 reasons, 1 guarded fix, 1 rule",
    ]
    assert "coupon" not in page.locator("main").inner_text() and serious_findings(page) == []

    tiles(page).first.focus()
    page.keyboard.press("Tab")
    press(page, "Enter")
    expect(page.locator("h1")).to_have_text("src/pay.py")
    expect(page.locator(".lines h3")).to_have_text(["Outside any definition", "charge", "refund"])
    expect(page.locator(".place code")).to_have_text(["1", "5", "8–9"])
    fix = page.locator(".lines .row").nth(1)
    for words in ("Fix double charges", "guarded", "current", "Test"):
        expect(fix).to_contain_text(words)
    expect(page.get_by_label("About this file")).to_contain_text("forbids print(")
    assert serious_findings(page) == []

    history.commit("Drop refunds", {"src/pay.py": "LIMIT = 100\n"})
    host.cortex("sync", cwd=history.path)
    page.reload()
    expect(page.locator(".row", has_text="Refunds take a day")).to_contain_text("refund no longer exists")


def test_a_gotcha_from_a_files_page_is_guarded_and_labelled_as_any_other(page, host, history, cortex):
    cortex.write("decision", title="Ship on Fridays", pinned=True)
    page.goto("files?path=src/pay.py")
    expect(page.get_by_role("link", name="Ship on Fridays")).to_be_hidden()  # it is not about this file
    page.keyboard.press("j")
    expect(page.get_by_role("link", name="Fix double charges")).to_be_focused()
    press(page, "n")
    expect(page.get_by_label("Files or folders")).to_have_value("src/pay.py")
    page.get_by_label("Files or folders").fill("src/pay.py:charge")
    page.get_by_label("Title").fill("Three retries take a minute")
    press(page, "Control+Enter")

    history.write("src/pay.py", "def charge(card):\n    gateway.queue(card)\n")
    assert "Three retries take a minute" in host.cortex("check", cwd=history.path).stdout
    history.env["GIT_COMMITTER_DATE"] = history.git("log", "-1", "--format=%cI")  # as if pulled only now
    history.commit("Queue charges")
    host.cortex("sync", cwd=history.path)
    page.reload()
    expect(page.locator("main > header .meta")).to_contain_text("changed")


def test_a_typed_path_leads_to_its_file_on_a_phone(page, history, cortex):
    page.set_viewport_size(PHONE)
    page.goto("map")
    assert fits_the_screen(page)
    for tile in tiles(page).all():
        box = tile.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= PHONE["width"]

    cortex.register_change(repository="shop", sha="abc1234", what="Mine", files=["src/pay.py"], branch="main")
    for typed, said in (
        ("src/vat.py", "This file has moved to src/tax.py"),
        ("src/coupon.py", "This file no longer exists"),
        ("src/pya.py", "Did you mean src/pay.py?"),
        (" Pay.py:2", "Fix double charges"),
    ):
        page.keyboard.press("f")
        page.keyboard.type(typed)
        press(page, "Enter")
        expect(page.locator("main")).to_contain_text(said)
        assert fits_the_screen(page)
    expect(page.locator("main")).to_contain_text("Mine")
    expect(page.locator("main")).not_to_contain_text("others are at")


def test_without_a_checkout_the_map_says_that_it_cannot_know(page, cortex):
    cortex.register_change(repository="shop", sha="abc1234", what="Retry", why="Drops", files=["src/pay.py"])
    bump = {"what": "Bump", "why": "Release notes. " * 20, "author": "dependabot[bot]", "origin": "import"}
    cortex.register_change(repository="shop", sha="def5678", files=["tax.py"], **bump)
    page.goto("map")
    expect(page.locator("main")).to_contain_text("No checkout has said which files exist today")
    expect(tiles(page).filter(has_text="tax.py")).to_have_class("tile shade-0")
    expect(tiles(page).filter(has_text="pay.py")).to_have_class("tile shade-4")
