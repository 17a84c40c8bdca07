"""The web page in real Chromium. Every test also fails on any console error, such as a CSP violation."""

import json
import re
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from cortex_memory.client.api import Api
from cortex_memory.home.settings import Settings
from e2e.harness.agents import program
from e2e.harness.machine import Machine

MARKUP = "<img src=x onerror=alert(1)>'\"><script>alert(2)</script></textarea>"
DIFF = f"diff --git a/pay.py b/pay.py\n@@ -1 +1 @@\n-once\n+twice {MARKUP}\n"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def host():
    with Machine() as machine:
        machine.cortex("start")
        yield machine


@pytest.fixture(scope="module")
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
def link(host, cortex):
    return host.cortex("ui", "--no-browser", "--project", cortex.project).stdout.strip()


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


def fill(cortex, text):
    """One of everything, with `text` in each field that takes words. Gives the addresses of all views."""
    who = {
        "agent": f"agent {text}",
        "branch": f"branch {text}",
        "author": text,
        "tags": [text],
        "session": "s1",
    }
    path = f"src/{text}.py"
    words = {"what": f"Retry charges {text}", "why": text, "decisions": [text], "risks": [text]}
    for revision in ("first", "second"):
        change = cortex.register_change(
            repository=text,
            sha="abc1234",
            files=[path],
            diff=DIFF,
            **who,
            **words | {"why": f"{revision} {text}"},
        )
    decided = dict.fromkeys(("title", "body", "context", "choice", "alternatives", "consequences"), text)
    old = cortex.write("decision", paths=[path], **decided, **who)
    new = cortex.write("decision", paths=[path], supersedes=old.id, **decided, **who)
    rival = cortex.write("decision", title=f"Rival {text}")
    for source, type in ((change, "implements"), (rival, "contradicts")):
        cortex.post("/links", {"source": source.id, "target": new.id, "type": type}, dict)
    cortex.write("feature", key=text, title=text, remaining=[text], **who)
    cortex.write("commitment", title=text, due="2020-01-01", **who)
    fact = cortex.write("fact", subject="Billing", predicate=f"runs on {text}", object=text)
    cortex.post("/claims", {"holder": text, "paths": [path], "agent": text, "branch": text}, dict)
    said = [{"key": role, "role": role, "text": text} for role in ("user", "assistant")]
    cortex.append("s1", said, agent=text, branch=text)
    cortex.post("/hooks", {"event": "start", "session": "s1"}, dict)
    return [
        *("activity", "map", "board", "decisions", "inbox", "conversations", "conversations/s1?first=1"),
        *(f"memories/{memory.id}" for memory in (change, old, new, fact)),
        *(f"graph/{new.id}", "graph?entity=Billing", "search?q=retry+charges"),
        str(httpx.URL("files", params={"path": path})),
        "health?measure=1",
    ]


def serious_findings(page):
    page.evaluate((program("axe").parents[1] / "axe-core/axe.min.js").read_text(encoding="utf-8"))
    violations = page.evaluate("axe.run()")["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]


def test_stored_markup_is_text_in_every_view(page, cortex):
    for view in fill(cortex, MARKUP):
        reply = page.goto(view)
        assert reply.ok and "default-src 'none'" in reply.headers["content-security-policy"], view
        assert page.locator("main img, main script").count() == 0, view
        assert view.startswith("health") or "<img src=x" in page.locator("main").text_content(), view


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_every_view_is_accessible_and_fits_the_screen(page, cortex, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for view in fill(cortex, "plain words"):
        page.goto(view)
        assert serious_findings(page) == [], view
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view


def test_empty_views_say_what_to_do_and_keys_reach_them(page):
    for key, view in (
        ("m", "map"),
        ("b", "board"),
        ("d", "decisions"),
        ("i", "inbox"),
        ("c", "conversations"),
    ):
        with page.expect_navigation(url=f"**/{view}"):
            page.keyboard.type(f"g{key}")
        expect(page.locator(".empty code")).not_to_have_count(0)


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


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def submit(page, opener, button, **values):
    page.keyboard.press(opener)
    dialog = page.locator("dialog[open]")
    for name, value in values.items():
        dialog.locator(f"[name={name}]").fill(value)
    dialog.get_by_role("button", name=button).click()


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


@pytest.mark.parametrize("key", "ad")
def test_one_key_settles_each_row_of_the_inbox(page, cortex, key):
    older, newer = (cortex.write("decision", title=title) for title in ("Tabs", "Spaces"))
    cortex.post("/links", {"source": newer.id, "target": older.id, "type": "contradicts"}, dict)
    for name in ("Kubernetes", "Kubernets"):
        cortex.write("fact", subject=name, predicate="runs", object="billing", many=True)
    proposal = {
        "record": "memory",
        "id": "m_proposed001",
        "kind": "knowledge",
        "key": "p",
        "title": "Lock first",
    }
    dated = dict.fromkeys(("at", "updated_at"), "2026-01-01T00:00:00Z")
    assert cortex.import_lines(json.dumps(proposal | dated | {"retired": "proposed"}).encode()).stored

    page.goto("inbox")
    for left in (3, 2, 1):
        expect(page.locator("main .row")).to_have_count(left)
        press(page, key)
    expect(page.locator(".empty")).to_contain_text("Nothing to settle")
    [merge] = cortex.get("/merges", dict)["merges"]
    outcome = (cortex.memory(older.id).status, merge["status"], cortex.memory("p").status)
    assert (
        outcome == {"a": ("superseded", "merged", "active"), "d": ("active", "dismissed", "forgotten")}[key]
    )
