import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.client.remembering import TITLE_BYTES, read, titled


@pytest.mark.parametrize(
    ("text", "triple"),
    [
        ("Alice moved to New York.", ("Alice", "lives in", "New York")),
        ("\nAlice now lives in Miami\r\n", ("Alice", "lives in", "Miami")),
        ("Alice has moved to Miami now", ("Alice", "lives in", "Miami")),
        ("The billing API is now owned by Team Red", ("billing API", "is owned by", "Team Red")),
        ("Alice no longer lives in Miami", None),
        ("Alice doesn't live in Miami", None),
        ("Alice lives in Miami and Boston", None),
        ("Alice lives in Miami?", None),
        ("Alice moved to Miami yesterday", None),
        ("We moved to pnpm", None),
        ("This works for small files", None),
        ("Retrying works for timeouts", None),
        ("Alice lives in Miami\nShe hates it", None),
    ],
)
def test_only_a_plain_statement_becomes_a_fact(text, triple):
    fields = read(text)
    assert fields["kind"] == ("fact" if triple else "knowledge")
    assert not triple or (fields["subject"], fields["predicate"], fields["object"]) == triple


@given(st.lists(st.sampled_from(["word", "é" * 90, " ", "\n", "\r\n"])).map("".join).filter(str.strip))
def test_no_word_is_lost_between_title_and_body(text):
    fields = titled(text)
    assert 0 < len(fields["title"].encode()) <= TITLE_BYTES
    assert text.split() in (fields["body"].split(), f"{fields['title']} {fields['body']}".split())
