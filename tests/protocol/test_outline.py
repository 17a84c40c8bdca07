import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.protocol.conversations import Citation, Message
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.limits import tokens
from cortex_memory.protocol.render.conversations import outline

turns = st.tuples(st.sampled_from(["user", "assistant", "tool"]), st.text(max_size=150), st.integers(1, 60))


@given(st.lists(turns, max_size=12), st.integers(80, 3000))
def test_an_outline_cites_every_message_once_within_its_budget(runs, budget):
    said = [(role, text) for role, text, count in runs for _ in range(count)]
    messages = [Message(n=n, role=role, text=text) for n, (role, text) in enumerate(said, 1)]
    lines = outline("s1", messages, budget)
    cited = [Citation.parse(line.citation) for line in lines]
    assert [n for citation in cited for n in range(citation.first, citation.last + 1)] == [
        m.n for m in messages
    ]
    assert tokens("\n".join(map(str, lines))) <= budget
    assert all("\n" not in line.text for line in lines)


def test_a_line_says_what_was_asked_done_and_answered():
    messages = [
        Message(n=7, role="user", text="Retry\ncharges"),
        Message(n=8, role="assistant", tool="Edit", text="{}", call_id="a", paths=["pay.py"]),
        Message(n=9, role="assistant", tool="Edit", text="{}", call_id="b", paths=["never.py"]),
        Message(n=10, role="tool", text="No such file", call_id="b", failed=True),
        Message(n=11, role="assistant", text="Done."),
    ]
    [line] = outline("s1", messages)
    assert str(line) == "@session/s1#m7-11 user: Retry charges | edited pay.py; 1 failed | assistant: Done."


@pytest.mark.parametrize("text", ["@session/s1#m4-9", " [@Session/s1#M4–m9] ", "`@session/s1#m4-9`."])
def test_citations_are_read_as_people_paste_them(text):
    assert Citation.parse(text) == Citation("s1", 4, 9)


@pytest.mark.parametrize("text", ["@session/", "@session/../x", "@session/s1#m9-4", "@session/s1#m0"])
def test_a_broken_citation_shows_the_form(text):
    with pytest.raises(Invalid, match="@session/ID#m42-58"):
        Citation.parse(text)
