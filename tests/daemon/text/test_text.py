from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.daemon.text.dates import BEGINNING, period
from cortex_memory.daemon.text.splitting import PASSAGE_CHARS, split
from cortex_memory.daemon.text.words import words

NOW = datetime.fromisoformat("2025-03-12T00:30:00+09:00")  # a Wednesday


@pytest.mark.parametrize(
    ("text", "first", "days"),
    [
        ("what broke yesterday", "2025-03-11", 1),
        ("last Friday", "2025-03-07", 1),
        ("last week", "2025-03-03", 10),
        ("the past 3 days", "2025-03-09", 4),
        ("two weeks ago", "2025-02-23", 7),
        ("in May", "2024-05-01", 31),
        ("IN FEB", "2025-02-01", 28),
        ("on 7 November, 2022", "2022-11-07", 1),
        ("December 1st,2023", "2023-12-01", 1),
        ("2024/02/29", "2024-02-29", 1),
        ("during 2021", "2021-01-01", 365),
        ("the summer of 2021 was hot", "2021-01-01", 365),
        ("what changed since March?", "2025-03-01", 12),
        ("since  Monday", "2025-03-10", 3),
        ("since last week", "2025-03-03", 10),
        ("since 2025-02", "2025-02-01", 40),
        ("since 2025", "2025-01-01", 71),
        ("after February", "2025-03-01", 12),
        ("after 5 March 2025", "2025-03-06", 7),
        ("between March and May 2023", "2023-03-01", 92),
        ("between November and January", "2024-11-01", 92),
        ("from may to june", "2024-05-01", 61),
        ("between 2021 and 2022", "2021-01-01", 730),
        ("from 2025-01-30 to 2025-02-02", "2025-01-30", 4),
    ],
)
def test_periods(text, first, days):
    start, end = period(text, NOW)
    assert (start.isoformat(), (end - start).days) == (f"{first}T00:00:00+09:00", days)


@pytest.mark.parametrize(
    ("text", "end"),
    [("before March", "2025-03-01"), ("until Feb", "2025-03-01"), ("prior to 2020", "2020-01-01")],
)
def test_periods_with_no_start(text, end):
    assert period(text, NOW) == (BEGINNING, datetime.fromisoformat(f"{end}T00:00:00+09:00"))


@pytest.mark.parametrize(
    "text",
    [
        *("it may fail", "the one before may fail", "in marching order", "2023-13-45", "on 31 February"),
        *("port 2022", "a limit of 2000 bytes", "a limit of 2000", "in 2000 ms", "in 2000-line files"),
        *("after 2000 requests", "up to 2000", "between 1900 and 2000 rows"),
    ],
)
def test_no_period(text):
    assert period(text, NOW) is None


@given(
    st.lists(
        st.sampled_from(["since", "between", "and", "May", "31", "2024", "last", "week", "Friday", "in"])
    )
)
def test_any_words_give_a_period_or_none(parts):
    found = period(" ".join(parts), NOW)
    assert found is None or found[0] < found[1]


lines = st.one_of(st.text(), st.sampled_from(["user: hi", "assistant: hello", "Ann: yes " * 60, "x" * 2000]))


@given(st.text(min_size=1), st.lists(lines), st.booleans())
def test_passages_are_bounded_and_lose_nothing(title, body, dialogue):
    passages = split(title, "\n".join(body), dialogue)
    assert all(0 < len(passage.text) <= PASSAGE_CHARS for passage in passages)
    assert "".join("".join(p.text for p in passages).split()) == "".join("".join([title, *body]).split())


def test_what_the_assistant_said_is_an_aside():
    passages = split("Chat", "user: why?\nassistant: Because.\nMore.\nuser: thanks", dialogue=True)
    assert [(p.text, p.aside) for p in passages] == [
        ("Chat user: why?", False),
        ("assistant: Because. More.", True),
        ("user: thanks", False),
    ]


@given(st.text())
def test_words_survive_being_joined_by_spaces(text):
    assert " ".join(words(text)).split() == words(text)
