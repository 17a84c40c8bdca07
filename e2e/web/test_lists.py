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


def test_activity_and_search_on_a_real_history(page, host, cortex, history):
    host.cortex("register", "--sha", history.shas["first"], "--why", "Cards come first", cwd=history.path)
    page.goto("activity?branch=main")
    titles = page.locator("#timeline .title")
    expect(titles.first).to_have_text("Charge cards through the gateway")  # the oldest commit
    expect(titles).to_have_count(7)

    page.goto("search?q=double+charges")
    page.get_by_label("Branch", exact=True).fill("Main ")
    page.get_by_label("Path", exact=True).fill("pay.py")
    results = page.locator("#results")
    expect(results).to_contain_text("Showing the path src/pay.py")
    expect(results.locator(".title").first).to_have_text("Fix double charges")
    page.get_by_label("Branch", exact=True).fill("topic")
    expect(results).to_contain_text("No memory names the branch topic")
    expect(results).not_to_contain_text("Fix double charges")

    page.get_by_role("searchbox").press("Escape")
    expect(page.get_by_role("searchbox")).to_have_value("double charges")
    expect(page.get_by_role("searchbox")).not_to_be_focused()


def test_an_imported_commit_is_not_said_to_be_written_down(page, cortex):
    cortex.register_change(repository="shop", sha="abc1234", what="Retry charges", origin="import")
    cortex.write("episode", title="A talk about charges")
    page.goto("search?q=retry+charges")
    expect(page.locator(".row", has_text="Retry charges").locator(".signals")).not_to_contain_text("written")


def test_a_filter_that_fits_nothing_offers_what_would(page, cortex):
    cortex.write("knowledge", title="By Claude", agent="claude-code")
    cortex.write("knowledge", title="By Codex", agent="codex")
    timeline = page.locator("#timeline")
    page.get_by_label("Agent").fill("claude")
    expect(timeline.locator(".title")).to_have_text(["By Claude"])
    page.get_by_label("Agent").fill("codx")
    expect(timeline).to_contain_text("Nothing matches these filters")
    timeline.get_by_role("link", name="codex").click()
    expect(timeline.locator(".title")).to_have_text(["By Codex"])


def test_the_first_page_after_signing_in_has_the_readers_time(browser, cortex, link):
    cortex.register_change(
        repository="shop", sha="abc1234", what="Late", at="2026-03-02T23:30Z", origin="import"
    )
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.goto(link)
        assert page.locator("#timeline time").all_inner_texts() == ["08:30"]
