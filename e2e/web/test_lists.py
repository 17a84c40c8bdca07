"""Activity, search and their filters."""

from playwright.sync_api import expect


def test_activity_is_live(page, cortex):
    cortex.register_change(repository="shop", sha="abc1234", what="Just registered")
    cortex.post("/claims", {"holder": "one", "paths": ["pay.py"], "agent": "codex"}, dict)
    expect(page.locator("#timeline")).to_contain_text("Just registered")
    expect(page.get_by_label("Working now")).to_contain_text("codex")


def test_search_follows_the_typing_and_is_linkable(page, cortex):
    cortex.write("decision", title="Retries are capped", choice="Three attempts")
    cortex.write("knowledge", title="Retries hide outages")
    with page.expect_navigation():
        page.keyboard.press("/")
    page.get_by_role("searchbox").press_sequentially("retries")
    expect(page.locator("#results .title mark")).to_have_text(["Retries", "Retries"])
    expect(page.locator(".signals").first).to_contain_text("keywords")
    page.get_by_label("Kind").select_option("decision")
    expect(page.locator("#results .title")).to_have_text(["Retries are capped"])
    page.goto(page.url)
    page.get_by_role("searchbox").press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Three attempts")
