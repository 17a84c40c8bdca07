"""What holds for every view: text stays text, and it is accessible."""

from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect

from e2e.harness.page import MARKUP, serious_findings

DIFF = f"diff --git a/pay.py b/pay.py\n@@ -1 +1 @@\n-once\n+twice {MARKUP}\n"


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
        *("write?kind=rule&path=" + quote(path), f"write/{rival.id}", "activity?status=superseded"),
        *("activity", "map", "board", "decisions", "inbox", "conversations", "conversations/s1?first=1"),
        *(f"memories/{memory.id}" for memory in (change, old, new, fact)),
        *(f"graph/{new.id}", "graph?entity=Billing", "search?q=retry+charges"),
        str(httpx.URL("files", params={"path": path})),
        "stats",
        "health?measure=1",
    ]


def test_stored_markup_is_text_in_every_view(page, cortex):
    for view in fill(cortex, MARKUP):
        reply = page.goto(view)
        assert reply.ok and "default-src 'none'" in reply.headers["content-security-policy"], view
        assert page.locator("main img, main script").count() == 0, view
        assert view.startswith("health") or "&lt;img src=x" in page.locator("main").inner_html(), view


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
