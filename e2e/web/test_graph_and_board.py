"""The graph and the board."""

import json
from itertools import combinations

from playwright.sync_api import expect

from e2e.harness.page import PHONE, fits_the_screen, press, serious_findings


def store(cortex, *records):
    assert not cortex.import_lines("\n".join(map(json.dumps, records)).encode()).refused


def overlapping(page):
    boxes = page.locator(".graph .node, .graph .label > span").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
    ]


def test_forty_nodes_are_readable_and_the_rest_is_listed(page, history, cortex):
    fix = cortex.memory(history.shas["fix"])
    store(cortex, *({"kind": "knowledge", "key": f"n{n}", "title": f"Note {n} " * 9} for n in range(45)))
    for n in range(45):  # five are near the fix, and the others near those
        cortex.relate(source=f"n{n}", target=fix.id if n < 5 else f"n{n % 5}", type="follows")
    cortex.relate(source=fix.id, target="n0", type="implements")
    page.goto(f"graph/{fix.id}")
    expect(page.locator(".graph .node")).to_have_count(40)
    expect(page.locator(".graph .label", has_text="implements")).to_be_visible()
    assert overlapping(page) == [] and serious_findings(page) == []
    assert page.locator(".graph .node").first.bounding_box()["height"] > 38  # so the type is not shrunk much
    expect(page.locator(".notice:visible")).to_contain_text("7 more links")
    expect(page.locator("#left-out + ul li")).to_have_count(7)

    page.locator(".graph .node").first.focus()
    page.keyboard.press("Tab")
    press(page, "Enter")
    expect(page.locator("h1")).to_contain_text("Note")


def test_facts_have_a_direction_and_an_ended_one_is_not_drawn_as_true(page, cortex):
    cortex.write("fact", subject="Billing", predicate="runs on", object="Heroku", at="2020-01-01")
    cortex.write("fact", subject="billing", predicate="runs on", object="Fly", at="2024-03-02")
    cortex.write("fact", subject="Ann", predicate="owns", object="Billing")
    page.goto("graph?entity=Billing")
    expect(page.locator(".graph .node")).to_have_count(4)
    expect(page.locator(".edge.ended")).to_have_count(1)
    expect(page.locator(".edge [marker-end]")).to_have_count(3)
    ann, billing, fly = (
        page.locator(".node", has_text=name).bounding_box() for name in ("Ann", "Billing", "Fly")
    )
    assert ann["x"] < billing["x"] < fly["x"] and overlapping(page) == []

    page.set_viewport_size(PHONE)
    expect(page.locator(".sentences li")).to_have_text(
        ["Ann owns → Billing", "Billing runs on → Fly", "Billing runs on → Heroku until 02 Mar 2024"],
        use_inner_text=True,
    )
    assert fits_the_screen(page)


def test_finished_work_hides_no_open_card_and_dropped_is_not_done(page, cortex):
    old = {"kind": "feature", "at": "2020-01-01"}
    store(
        cortex,
        old | {"key": "open", "title": "Refunds", "status": "todo"},
        old | {"key": "dropped", "title": "Coupons", "status": "abandoned"},
        *({"kind": "feature", "key": f"f{n}", "title": f"Part {n}", "status": "done"} for n in range(205)),
    )
    page.set_viewport_size(PHONE)
    page.goto("board")
    expect(page.locator(".board h2")).to_have_text(
        ["To do · 1", "In progress · 0", "Blocked · 0", "Done · 205", "Dropped · 1"]
    )
    expect(page.get_by_label("To do")).to_contain_text("Refunds")
    expect(page.get_by_label("Dropped")).to_contain_text("Coupons")
    assert fits_the_screen(page)
    for link, cards in (("195 older", 100), ("Older", 95)):
        page.get_by_role("link", name=link).focus()
        press(page, "Enter")
        expect(page.locator(".board .title")).to_have_count(cards)
