from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.daemon.briefing.packing import Item, Section, pack

IDS = st.integers(0, 40).map(lambda number: f"m_{number:011}")
DETAILS = st.builds(lambda text, times: text * times, st.text(max_size=30), st.integers(0, 60))
ITEMS = IDS.flatmap(lambda id: st.builds(Item, st.just(f"[{id}] é"), DETAILS, st.just(id)))
SECTIONS = st.lists(st.builds(Section, st.sampled_from("AB"), st.lists(ITEMS), st.integers(0, 2)), max_size=4)


@given(SECTIONS, st.integers(1, 600))
def test_the_budget_holds_and_the_most_important_come_first(sections, budget):
    packed = pack(sections, budget)
    ids = list(dict.fromkeys(item.id for section in sections for item in section.items))
    assert len(packed.text.encode()) <= 4 * budget
    assert packed.shown == ids[: len(packed.shown)]
    assert all(packed.text.count(f"- [{id}]") == 1 for id in packed.shown)
    assert packed.left_out == len(ids) - len(packed.shown) + sum(section.more for section in sections)
    if packed.left_out and budget >= 20:
        assert f"{packed.left_out} left out" in packed.text


def test_items_step_down_from_text_to_a_line_to_an_id():
    items = [Item(f"[m_{n}] Title of number {n}", f"reason{n} " * 20, f"m_{n}") for n in range(30)]
    packed = pack([Section("All", items)], 200)
    last = len(packed.shown) - 1
    assert "reason0" in packed.text
    assert f"number {last}" in packed.text and f"reason{last}" not in packed.text
    assert f"left out: m_{last + 1} " in packed.text


def test_one_huge_item_leaves_room_for_the_others():
    packed = pack(
        [Section("All", [Item("huge", "word " * 20_000, "a"), Item("small", "its reason", "b")])], 500
    )
    assert "[…]" in packed.text and "its reason" in packed.text
