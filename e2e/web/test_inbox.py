"""The inbox."""

import json

import pytest
from playwright.sync_api import expect

from e2e.harness.page import press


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
