"""The map of the code."""

from playwright.sync_api import expect


def test_a_tile_of_the_map_opens_the_briefing_of_its_file(page, cortex):
    cortex.register_change(repository="shop", sha="abc1234", what="Retry", why="Drops", files=["src/pay.py"])
    cortex.register_change(
        repository="shop", sha="def5678", what="Tweak", files=["src/tax.py"], origin="import"
    )
    page.goto("map")
    expect(page.get_by_label("src/tax.py").locator("rect")).to_have_class("shade-0")
    expect(page.get_by_label("src/pay.py").locator("rect")).to_have_class("shade-4")
    page.get_by_label("src/pay.py").click()
    expect(page.locator("main")).to_contain_text("Drops")
