from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.protocol.items import Item
from cortex_memory.protocol.render.briefings import pack, repacked

NOW = datetime(2026, 3, 2, tzinfo=UTC)


def note(id, body, title="é", section="All"):
    return Item(
        id=id, key=id, kind="knowledge", title=title, body=body, at=NOW, updated_at=NOW, section=section
    )


BODIES = st.builds(lambda text, times: text * times, st.text(max_size=30), st.integers(0, 60))
ITEMS = st.lists(st.tuples(BODIES, st.sampled_from("AB")), max_size=30).map(
    lambda drawn: [note(f"m_{n:011}", body, section=section) for n, (body, section) in enumerate(drawn)]
)


@given(ITEMS, st.integers(0, 2), st.integers(1, 600))
def test_the_budget_holds_and_the_most_important_come_first(items, more, budget):
    packed = pack(items, budget, more=more).briefing
    ids = [item.id for item in items]
    assert len(packed.text.encode()) <= 4 * budget
    assert packed.shown == ids[: len(packed.shown)] == [item.id for item in packed.items]
    assert all(packed.text.count(f"- [{id}]") == 1 for id in packed.shown)
    assert packed.left_out == len(ids) - len(packed.shown) + more
    if packed.left_out and budget >= 20:
        assert f"{packed.left_out} left out" in packed.text


@given(ITEMS, st.integers(1, 600))
def test_marks_that_a_client_adds_are_shown_within_the_same_budget(items, budget):
    briefing = pack(items, budget).briefing
    for item in briefing.items:
        item.checkout, item.checkout_detail = "changed", "by 1a2b3c4d5e: Raise the timeout"
    again = repacked(briefing, budget)
    assert len(again.text.encode()) <= 4 * budget
    assert again.text.count("[changed by 1a2b3c4d5e") == len(again.shown)
    assert len(again.shown) + again.left_out == len(items)


def test_items_step_down_from_text_to_a_line_to_an_id():
    items = [note(f"m_{n}", f"reason{n} " * 20, f"Title of number {n}") for n in range(30)]
    packed = pack(items, 300).briefing
    last = len(packed.shown) - 1
    assert "reason0" in packed.text
    assert f"number {last}" in packed.text and f"reason{last}" not in packed.text
    assert f"left out: m_{last + 1} " in packed.text


def test_one_huge_item_leaves_room_for_the_others():
    packed = pack([note("a", "word " * 20_000), note("b", "its reason")], 500).briefing
    assert "[…]" in packed.text and "its reason" in packed.text
    assert len(packed.items[0].body) < 3000
