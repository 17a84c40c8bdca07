from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from cortex_memory.daemon.store.merge import created
from cortex_memory.daemon.ui import texts
from cortex_memory.protocol.drafts import KnowledgeIn

PIECES = ["<b>", "&", '"', "%s", "`", "@session/a.b#m1-2", "@session/c", "[m_0123456789a]", "retry", "."]


def test_citations_and_ids_become_links():
    shown = texts.linked("See @session/a#m2-5, [m_0123456789a] and @session/b.", "/ui/shop")
    assert 'href="/ui/shop/conversations/a?first=2&amp;last=5"' in shown
    assert 'href="/ui/shop/memories/m_0123456789a"' in shown
    assert shown.endswith('href="/ui/shop/conversations/b">@session/b</a>.')


@given(st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_links_and_highlights_leave_the_words_as_they_were(text):
    for shown in (texts.linked(text, "/ui/shop"), texts.marked(text, "retry <b>")):
        assert "<b>" not in shown
        assert Markup(shown).striptags() == text


def test_two_wordings_differ_by_their_words_however_long_they_are():
    now = datetime.now(UTC)
    one = created(KnowledgeIn(title="Timeout", body="Wait. " * 200 + "<b> 20 s", tags=["ci"]), now)
    other = one.model_copy(update={"body": one.body.replace("20", "30"), "tags": []})
    shown = texts.differences(one, other)
    assert list(shown) == ["Text", "Tags"]
    assert [text.partition("&lt;b&gt;")[2] for text in shown["Text"]] == [
        " <mark>20 </mark>s",
        " <mark>30 </mark>s",
    ]


def test_a_terminals_codes_are_dropped_whole():
    link = "\x1b]8;;file:///a.py\x1b\\a.py\x1b]8;;\x07"
    assert texts.shown(f"\x1b[1;31mFAILED\x1b(B\x1b[m \x1b[2K{link} [31m]") == "FAILED a.py [31m]"
