"""What the browser tests share, beside their fixtures."""

from e2e.harness.agents import program

MARKUP = "<img src=x onerror=alert(1)>'\"><script>alert(2)</script></textarea>"
PHONE = {"width": 390, "height": 800}


def serious_findings(page):
    page.evaluate((program("axe").parents[1] / "axe-core/axe.min.js").read_text(encoding="utf-8"))
    violations = page.evaluate("axe.run()")["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def submit(page, opener, button, **values):
    page.keyboard.press(opener)
    dialog = page.locator("dialog[open]")
    for name, value in values.items():
        dialog.locator(f"[name={name}]").fill(value)
    dialog.get_by_role("button", name=button).click()
