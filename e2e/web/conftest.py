"""The web page in real Chromium. Every test also fails on any console error, such as a CSP violation."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cortex_memory.client.api import Api
from cortex_memory.home.settings import Settings
from e2e.harness.machine import Machine

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def host():
    """One daemon for all of these tests. Each test has a project of its own."""
    with Machine() as machine:
        machine.cortex("start")
        yield machine


@pytest.fixture(scope="module")  # no wider: while Playwright runs, no other test can start an event loop
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def cortex(host, request):
    settings = Settings(home=host.settings["CORTEX_HOME"], server=host.server)
    with Api(re.sub(r"\W", "-", request.node.name)[:90], settings=settings) as client:
        yield client


@pytest.fixture
def history(host, cortex):
    """A repository on `main`, wired to the test's project. `history.shas` names its commits.

    After more commits, run `host.cortex("sync", cwd=history.path)`.
    """
    repo = host.repo(cortex.project)
    charge = "def charge(card):\n    gateway.send(card, retries=3, key=card.token)\n"
    fix = "Fix double charges\n\nThe gateway drops calls, and a retry without a key charged twice."
    repo.shas = {
        "first": repo.head,
        "fix": repo.commit(fix, {"src/pay.py": charge}),
        "added": repo.commit(
            "Add tax and coupons", {"src/vat.py": "RATE = 20\n", "src/coupon.py": "OFF = 5\n"}
        ),
        "renamed": repo.commit("Rename vat to tax", {"src/vat.py": None, "src/tax.py": "RATE = 20\n"}),
        "deleted": repo.commit("Drop coupons", {"src/coupon.py": None}),
        "reverted": repo.commit("Cache the rates", {"src/tax.py": "RATE = cache.get('rate')\n"}),
    }
    repo.git("revert", "--no-edit", "HEAD")
    host.cortex("init", repo.path, "--project", cortex.project, "--client", "claude")
    host.cortex("sync", cwd=repo.path)
    return repo


@pytest.fixture
def link(host, cortex):
    """What `cortex ui` prints, without the second that it takes to start."""
    return f"{host.server}{cortex.post('/v1/sign-ins', {}, dict)['path']}&project={cortex.project}"


@pytest.fixture
def page(browser, host, cortex, link):
    """Signed in, on the project's activity. `page.errors` must be empty at the end."""
    context = browser.new_context(base_url=f"{host.server}/ui/{cortex.project}/")
    page = context.new_page()
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happening: page.errors.append(happening))
    page.goto(link)
    yield page
    context.close()
    assert page.errors == []
